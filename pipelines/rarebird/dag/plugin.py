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


class RarebirdPlugin(AirflowPlugin):
    """Adds a page to the menu, a Models tab to a DAG, and a Report tab to a run."""

    name = "rarebird"
    fastapi_apps: ClassVar[list[Any]] = [{"app": _Pages(), "url_prefix": PREFIX, "name": "rarebird"}]  # type: ignore[misc]
    external_views: ClassVar[list[Any]] = [  # type: ignore[misc]
        # Relative, so that they follow an Airflow that is served under a path.
        {"name": "rarebird", "destination": "nav", "href": "rarebird/", "url_route": "rarebird"},
        {
            "name": "Models",
            "destination": "dag",
            "href": "rarebird/{DAG_ID}/",
            "url_route": "rarebird-models",
            "applies_to": {"dag.tags.name": ["rarebird"]},
        },
        {
            "name": "Report",
            "destination": "dag_run",
            "href": "rarebird/{DAG_ID}/report?run_id={RUN_ID}",
            "url_route": "rarebird-report",
            "applies_to": {"dag.tags.name": ["rarebird"]},
        },
    ]
