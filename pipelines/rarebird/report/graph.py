"""Draw a graph of columns as SVG."""

import math
from typing import Any

import networkx as nx
import numpy as np

from rarebird.report.page import render
from rarebird.structure.learning import Structure

_EDGE_LENGTH, _MARGIN = 130, 70
_LETTER_WIDTH, _HALF_HEIGHT, _LONGEST_NAME = 7.5, 13, 24


def _places(graph: nx.Graph) -> dict[str, Any]:
    """Each component is laid out alone, and the components are set in rows, largest first."""
    places, corner, row_height = dict[str, Any](), np.zeros(2), 0.0
    row_width = 1.5 * _EDGE_LENGTH * math.sqrt(len(graph))
    for names in sorted(map(sorted, nx.connected_components(graph)), key=len, reverse=True):
        component = nx.Graph()
        component.add_nodes_from(names)
        component.add_edges_from(graph.edges(names))
        laid = nx.kamada_kawai_layout(component)
        lengths = [np.linalg.norm(laid[a] - laid[b]) for a, b in component.edges]
        points = np.array([laid[name] for name in names]) * _EDGE_LENGTH / (np.median(lengths) if lengths else 1)
        width, height = np.ptp(points, axis=0) + np.array([1.5, 0.5]) * _EDGE_LENGTH
        if corner[0] and corner[0] + width > row_width:
            corner, row_height = np.array([0, corner[1] + row_height]), 0
        places |= dict(zip(names, points - points.min(axis=0) + corner + [1.5 * _MARGIN, _MARGIN], strict=True))
        corner, row_height = corner + np.array([width, 0]), max(row_height, height)
    return places


def render_graph(structure: Structure) -> str:
    graph = nx.Graph([(edge.source, edge.to) for edge in structure.edges])
    graph.add_nodes_from(structure.nodes)
    places = _places(graph)
    shown = {name: "".join(filter(str.isprintable, name)) for name in places}
    labels = {
        name: text if len(text) <= _LONGEST_NAME else f"{text[: _LONGEST_NAME - 1]}…" for name, text in shown.items()
    }
    halves = {name: np.array([8 + _LETTER_WIDTH * len(label) / 2, _HALF_HEIGHT]) for name, label in labels.items()}

    def rim(name: str, toward: str) -> Any:
        """Where an edge meets a node's box."""
        step = places[toward] - places[name]
        return places[name] + step / max(1, np.abs(step / halves[name]).max())

    return render(
        "graph.svg",
        size=np.max(list(places.values()), axis=0) + np.array([1.5, 1]) * _MARGIN,
        nodes=[(shown[name], labels[name], places[name], halves[name]) for name in places],
        edges=[(rim(edge.source, edge.to), rim(edge.to, edge.source), edge.directed) for edge in structure.edges],
    )
