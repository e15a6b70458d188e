"""Put this file into Airflow's plugins folder, to see rarebird's runs, champions and reports in its UI."""

from rarebird.dag.plugin import RarebirdPlugin

__all__ = ["RarebirdPlugin"]
