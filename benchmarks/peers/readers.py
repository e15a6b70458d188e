"""Other tools' ways from text to Parquet, with no profiling: readers.py spark|polars FILE OUT"""

import sys

if __name__ == "__main__":
    reader, file, out = sys.argv[1:]
    if reader == "spark":
        from benchmarks.peers.spark_session import csv_schema, start_spark

        start_spark().read.csv(file, csv_schema(file), header=True).write.parquet(out)
    else:
        import polars

        polars.scan_csv(file).sink_parquet(out, compression="snappy")
