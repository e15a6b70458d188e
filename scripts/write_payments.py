"""Write the simulated payments of the second example. From the checkout: python -m scripts.write_payments"""

import pandas as pd

from benchmarks.events import CARD_DAYS, CARDS, card_events
from benchmarks.timing import ROOT

FOLDER = ROOT / "include" / "data" / "payments"
N_ROWS, SEED, N_NEW_DAYS = 60_000, 0, 5


def main() -> None:
    events = card_events(N_ROWS, SEED).to_pandas()
    days = events[CARDS.time].dt.normalize()
    is_new = days >= days.min() + pd.Timedelta(days=CARD_DAYS - N_NEW_DAYS)
    for name in ("new", "labels"):
        (FOLDER / name).mkdir(parents=True, exist_ok=True)
    # With no time in its header, the file is the same each time.
    events[~is_new].to_csv(FOLDER / "train.csv.gz", index=False, compression={"method": "gzip", "mtime": 0})
    for day, rows in events[is_new].groupby(days):
        name = f"{day:%Y-%m-%d}.csv"
        rows.drop(columns=CARDS.label).to_csv(FOLDER / "new" / name, index=False)
        rows[["transaction_id", CARDS.label]].to_csv(FOLDER / "labels" / name, index=False)


if __name__ == "__main__":
    main()
