"""The methods that a recipe can name. They load on use, so checking a recipe imports none."""

import pkgutil
from collections.abc import Mapping
from typing import Any

NONE, AUTO = "none", "auto"

SELECTORS = {
    "defw": "selectors.defw:weigh_features",
    "chc": "selectors.chc:vote_on_features",
    "rank": "selectors.rank:rank_features",
}
SAMPLERS = {
    "ros": "samplers.at_random:oversample",
    "rus": "samplers.at_random:undersample",
    "smote": "samplers.smote:synthesise",
    "cluster": "samplers.cluster:undersample_by_cluster",
    "eus": "samplers.eus:undersample_by_evolution",
    "prototypes": "samplers.prototypes:reduce_to_prototypes",
}
LEARNERS = {
    "forest": "learners.forest:Forest",
    "extra_trees": "learners.forest:ExtraTrees",
    "tree": "learners.forest:DecisionTree",
    "boost": "learners.boost:Boost",
    "additive": "learners.additive:Additive",
    "nb": "learners.bayes.networks:NaiveBayes",
    "tan": "learners.bayes.networks:Tan",
    "kdb": "learners.bayes.networks:Kdb",
    "aode": "learners.bayes.averaged:Aode",
    "a2de": "learners.bayes.averaged:A2de",
    "knn": "learners.knn:Knn",
    "block_trees": "learners.block_trees:BlockTrees",
    "logistic": "learners.mllib.linear:Logistic",
    "svm": "learners.mllib.linear:Svm",
    "kernel_svm": "learners.mllib.linear:KernelSvm",
    "mlp": "learners.mllib.mlp:Mlp",
    "gmm": "learners.mllib.gmm:Gmm",
}
FROM_MLLIB = {"cluster", *(name for name, place in LEARNERS.items() if ".mllib." in place)}
GENERATORS = {
    "lvq3": "prototypes.lvq:lvq3",
    "ssma-sflsde": "prototypes.sflsde:ssma_sflsde",
    "ipade": "prototypes.ipade:ipade",
    "rsp3": "prototypes.rsp:rsp3",
    "drop3": "prototypes.editing:drop3",
    "fcnn": "prototypes.fcnn:fcnn",
}
REDUCERS = {
    "join": "prototypes.editing:join",
    "filtering": "prototypes.editing:filter_noise",
    "fusion": "prototypes.fusion:fuse",
}


def load(registry: Mapping[str, str], name: str) -> Any:
    return pkgutil.resolve_name(f"{__package__}.{registry[name]}")
