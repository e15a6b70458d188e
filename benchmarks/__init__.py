"""Timings beside the peers, in one run. From the checkout: .venv/bin/python -m benchmarks.NAME"""
