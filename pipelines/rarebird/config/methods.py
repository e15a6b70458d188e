"""The methods that a recipe can name. Each is imported only when a recipe uses it or has settings for it."""

import pkgutil
from typing import Any

NONE, AUTO = "none", "auto"


class Registry(dict[str, str]):
    """Methods of one kind by name, each as `module:attribute` within the package."""

    def load(self, name: str) -> Any:
        return pkgutil.resolve_name(f"rarebird.{self[name]}")


# Each is fitted to every column that it wants.
TRANSFORMERS = Registry(
    dates="features.families.dates:DateParts",
    text="features.families.words:TextWords",
)
# Each is fitted only where the search, or the recipe, asks for it.
BUILT_TRANSFORMERS = Registry(
    key_table="features.families.key_tables:KeyTable",
    against_mean="features.families.key_tables:AgainstMean",
    text_score="features.families.text_score:TextScore",
    expression="features.families.expression:Expression",
)
SELECTORS = Registry(
    defw="selection.evolution:defw",
    chc="selection.evolution:chc",
    rank="selection.screening:rank",
)
SAMPLERS = Registry(
    ros="resampling.at_random:ROS",
    rus="resampling.at_random:RUS",
    smote="resampling.smote:SMOTE",
    cluster="resampling.cluster:CLUSTER",
    eus="resampling.eus:EUS",
    prototypes="resampling.prototypes.mrpr:MRPR",
)
LEARNERS = Registry(
    forest="learners.trees.forest:Forest",
    extra_trees="learners.trees.forest:ExtraTrees",
    tree="learners.trees.forest:DecisionTree",
    boost="learners.trees.boost:Boost",
    additive="learners.additive:Additive",
    nb="learners.bayes.networks:NaiveBayes",
    tan="learners.bayes.networks:Tan",
    kdb="learners.bayes.networks:Kdb",
    aode="learners.bayes.averaged:Aode",
    a2de="learners.bayes.averaged:A2de",
    knn="learners.knn:Knn",
    block_trees="learners.trees.block_trees:BlockTrees",
    logistic="learners.mllib.linear:Logistic",
    svm="learners.mllib.linear:Svm",
    kernel_svm="learners.mllib.linear:KernelSvm",
    mlp="learners.mllib.mlp:Mlp",
    gmm="learners.mllib.gmm:Gmm",
)
GENERATORS = Registry(
    {
        "lvq3": "resampling.prototypes.lvq:lvq3",
        "ssma-sflsde": "resampling.prototypes.sflsde:ssma_sflsde",
        "ipade": "resampling.prototypes.ipade:ipade",
        "rsp3": "resampling.prototypes.rsp:rsp3",
        "drop3": "resampling.prototypes.editing:drop3",
        "fcnn": "resampling.prototypes.editing:fcnn",
    }
)
REDUCERS = Registry(
    join="resampling.prototypes.editing:join",
    filtering="resampling.prototypes.editing:filter_noise",
    fusion="resampling.prototypes.fusion:fuse",
)
