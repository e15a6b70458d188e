"""Runs, champions and reports inside Airflow's UI."""

from typing import Any, ClassVar

from airflow.plugins_manager import AirflowPlugin

from rarebird.dag.links import PREFIX


class _Pages:
    """Every Airflow process loads the plugins, and only the API server needs the pages."""

    _app: Any = None

    async def __call__(self, *request: Any) -> None:
        if self._app is None:
            from rarebird.dag.pages import app

            self._app = app
        await self._app(*request)


def _tab(name: str, destination: str, href: str) -> dict[str, Any]:
    shown = {"url_route": f"rarebird-{name.lower()}", "applies_to": {"dag.tags.name": ["rarebird"]}}
    return {"name": name, "destination": destination, "href": href, **shown}


class RarebirdPlugin(AirflowPlugin):
    """Adds a page to the menu, a Models tab to a DAG, and a Report tab to a run."""

    name = "rarebird"
    fastapi_apps: ClassVar[list[Any]] = [{"app": _Pages(), "url_prefix": PREFIX, "name": "rarebird"}]  # type: ignore[misc]
    external_views: ClassVar[list[Any]] = [  # type: ignore[misc]
        # Relative, so that they follow an Airflow that is served under a path.
        {"name": "rarebird", "destination": "nav", "href": "rarebird/", "url_route": "rarebird"},
        _tab("Models", "dag", "rarebird/{DAG_ID}/"),
        _tab("Report", "dag_run", "rarebird/{DAG_ID}/report?run_id={RUN_ID}"),
    ]
