"""Simulated event tables, in which a row alone says little and its entities' history says much."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

HOUR, DAY = 3600, 86_400
CARD_DAYS = 120
MERCHANT_CODES = np.array([4111, 4900, 5311, 5411, 5541, 5651, 5732, 5812, 5912, 5999, 7011, 7995])
HEAVY_CUSTOMER = 99_999


@dataclass(frozen=True)
class EventTable:
    """A generator of (n_rows, seed), and what a user would know about its table."""

    simulate: Callable[[int, int], pa.Table]
    time: str
    label: str
    gap: float | None  # Days until a label is known. With None, nobody can say.


def _in_spell(
    rng: np.random.Generator, owners: np.ndarray, seconds: np.ndarray, n_owners: int, daily_chance: float, days: float
) -> np.ndarray:
    """Whether each row is in its owner's one spell. A spell may start before the table, so the rate is level."""
    starts = (rng.exponential(1 / daily_chance, n_owners) - days) * DAY
    return (seconds >= starts[owners]) & (seconds < starts[owners] + days * DAY)


def _by_time(columns: dict[str, np.ndarray]) -> pa.Table:
    """The first column is the time."""
    order = np.argsort(next(iter(columns.values())), kind="stable")
    return pa.table({name: values[order] for name, values in columns.items()})


def card_events(n_rows: int, seed: int) -> pa.Table:
    """Card payments over 120 days, of which about 1 % are fraud.

    Three kinds of fraud are those that Le Borgne and colleagues describe in the Fraud Detection Handbook: amounts
    above 220, all of a terminal's payments for 28 days, and a third of a customer's for 14 days, raised fivefold.
    In the fourth, a thief pays at several unfamiliar terminals within an hour.
    """
    # Published scores depend on the order of the draws.
    rng = np.random.default_rng(seed)
    n_customers, n_terminals, n_thefts = max(n_rows // 75, 20), max(n_rows // 100, 20), n_rows // 2500
    usual, activity = rng.uniform(5, 100, n_customers), rng.uniform(0.05, 4, n_customers)
    homes = rng.integers(n_terminals, size=n_customers)

    theft = np.repeat(np.arange(n_thefts), rng.integers(3, 9, n_thefts))
    n_plain = n_rows - theft.size
    payers = rng.choice(n_customers, n_plain, p=activity / activity.sum())
    customer = np.append(payers, rng.integers(n_customers, size=n_thefts)[theft])
    seconds = np.append(
        rng.integers(CARD_DAYS, size=n_plain) * DAY + rng.normal(DAY / 2, 20_000, n_plain).astype(int) % DAY,
        rng.integers(CARD_DAYS * DAY - HOUR, size=n_thefts)[theft] + rng.integers(HOUR, size=theft.size),
    )
    is_stolen = np.arange(n_rows) >= n_plain
    is_far = is_stolen | (rng.random(n_rows) < 0.03)
    anywhere = rng.integers(n_terminals, size=n_rows)
    terminal = np.where(is_far, anywhere, (homes[customer] + rng.integers(20, size=n_rows)) % n_terminals)
    amount = rng.normal(usual[customer], usual[customer] / 2)
    amount = np.where(amount > 0, amount, rng.uniform(0.5, 2 * usual[customer]))

    is_raised = _in_spell(rng, customer, seconds, n_customers, 9e-4, 14) & (rng.random(n_rows) < 1 / 3)
    amount = np.where(is_raised, 5 * amount, amount).round(2)
    fraud = is_stolen | is_raised | (amount > 220) | _in_spell(rng, terminal, seconds, n_terminals, 2e-4, 28)
    columns = {
        "timestamp": np.datetime64("2025-01-01T00:00:00") + seconds,
        "customer_id": rng.permutation(n_customers)[customer] + 100_000,
        "terminal_id": rng.permutation(n_terminals)[terminal] + 5_000,
        "amount": amount,
        "mcc": rng.choice(MERCHANT_CODES, n_terminals)[terminal],
        "postcode": np.char.zfill(rng.integers(1_000, 99_999, n_terminals // 4 + 1).astype(str), 5)[terminal // 4],
        "fraud": fraud.astype(np.int8),
    }
    return _by_time(columns).add_column(0, "transaction_id", pa.array(np.arange(n_rows) + 1_000_000))


CARDS = EventTable(card_events, "timestamp", "fraud", 7)


def write_card_events(folder: Path, n_rows: int, seed: int, file_rows: int = 1_000_000) -> Path:
    """Write any number of payments as Parquet files, unless the folder exists. One file is in memory at a time.

    Each file covers the same 120 days with customers and terminals of its own, except that every tenth row of
    every file belongs to HEAVY_CUSTOMER.
    """
    if folder.exists():
        return folder
    (partial := folder.with_name(f"{folder.name}.partial")).mkdir(parents=True, exist_ok=True)
    starts = range(0, n_rows, file_rows)
    for start, file_seed in zip(starts, np.random.SeedSequence(seed).generate_state(len(starts)), strict=True):
        table = card_events(min(file_rows, n_rows - start), int(file_seed))
        # A file has fewer ids than rows, so these ranges do not overlap.
        ids = {name: pc.add(table[name], start) for name in ("transaction_id", "customer_id", "terminal_id")}
        ids["customer_id"] = pc.if_else(np.arange(len(table)) % 10 == 0, HEAVY_CUSTOMER, ids["customer_id"])
        table = pa.table({name: ids.get(name, table[name]) for name in table.column_names})
        pq.write_table(table, partial / f"part-{start // file_rows:05}.parquet")
    return partial.rename(folder)


# Tables with other names, time scales and tricks than the cards.


def _runs(rng: np.random.Generator, n_runs: int, shortest: int, longest: int) -> tuple[np.ndarray, np.ndarray]:
    """For runs of random lengths, each row's run and its place in that run."""
    lengths = rng.integers(shortest, longest + 1, n_runs)
    run = np.repeat(np.arange(n_runs), lengths)
    return run, np.arange(run.size) - (np.cumsum(lengths) - lengths)[run]


def _popular(rng: np.random.Generator, n_values: int, n_rows: int, spread: float) -> np.ndarray:
    """Draw values whose shares are log-normal."""
    weights = rng.lognormal(0, spread, n_values)
    return rng.choice(n_values, n_rows, p=weights / weights.sum())


def _codes(rng: np.random.Generator, pattern: str, n_values: int) -> np.ndarray:
    """Distinct names whose order says nothing."""
    return np.array([pattern.format(number) for number in rng.choice(10**7, n_values, replace=False)])


def ad_clicks(n_rows: int, seed: int) -> pa.Table:
    """Clicks over 96 hours, timed to the millisecond. A click is audited within six hours.

    A script borrows an ordinary address and clicks one campaign every few minutes, while people click in short
    sprees on many. For a day, half of a dishonest site's clicks are bought.
    """
    rng = np.random.default_rng(seed)
    n_addresses, n_sites, n_campaigns, span = max(n_rows // 25, 20), max(n_rows // 250, 20), 60, 96 * HOUR
    script, beat = _runs(rng, n_scripts := n_rows // 1500, 8, 24)
    n_plain = n_rows - script.size
    spree = _runs(rng, n_plain, 1, 3)[0][:n_plain]
    visitors = _popular(rng, n_addresses, n_plain + n_scripts, 1.3)
    address = np.append(visitors[spree], visitors[n_plain + script])
    script_starts, periods = rng.uniform(0, span - 2 * HOUR, n_scripts), rng.uniform(40, 280, n_scripts)
    seconds = np.append(
        rng.uniform(0, span - 300, n_plain)[spree] + rng.uniform(0, 300, n_plain),
        script_starts[script] + periods[script] * beat + rng.uniform(0, 3, script.size),
    )
    campaigns = _popular(rng, n_campaigns, n_plain + n_scripts, 0.8)
    campaign = np.append(campaigns[:n_plain], campaigns[n_plain + script])
    site = _popular(rng, n_sites, n_rows, 0.6)
    is_bought = _in_spell(rng, site, seconds, n_sites, 0.025, 1) & (rng.random(n_rows) < 0.5)
    is_invalid = is_bought | (np.arange(n_rows) >= n_plain)
    octets = rng.integers(1 << 24, size=n_addresses)
    return _by_time(
        {
            "clicked": np.datetime64("2025-03-10T00:00:00.000") + (1000 * seconds).astype(int),
            "ip": np.array([f"10.{each >> 16}.{each >> 8 & 255}.{each & 255}" for each in octets])[address],
            "site": _codes(rng, "s{}.example", n_sites)[site],
            "campaign": rng.choice(9000, n_campaigns, replace=False)[campaign] + 1000,
            "browser": rng.choice(["chrome", "safari", "firefox", "edge"], n_addresses)[address],
            "dwell_ms": rng.lognormal(8 - 0.4 * is_invalid, 1).astype(int),
            "invalid": is_invalid.astype(np.int8),
        }
    )


def loan_statements(n_rows: int, seed: int) -> pa.Table:
    """Statements on the first of each month for eight years. The label is a default within three months.

    Borrowers differ in what they repay and draw. Over the five months before most defaults they repay less and draw
    more than they used to. The other defaults come unannounced, while an employer lays people off for 18 months.
    """
    rng = np.random.default_rng(seed)
    n_loans, n_employers, n_months = max(n_rows // 10, 20), max(n_rows // 600, 10), 96
    loan, age = _runs(rng, n_loans, 12, 60)
    month = rng.integers(-48, n_months, n_loans)[loan] + age
    employer = _popular(rng, n_employers, n_loans, 0.5)[loan]
    is_laying_off = _in_spell(rng, employer, month * 30 * DAY, n_employers, 6e-5, 540) & (month >= 0)
    is_sudden = is_laying_off & (rng.random(loan.size) < 0.09)
    is_gradual = (age > 8) & (rng.random(loan.size) < 0.006)
    default_age = np.full(n_loans, 1000)
    np.minimum.at(default_age, loan[is_sudden | is_gradual], age[is_sudden | is_gradual])
    months_left = default_age[loan] - age
    is_announced = np.isin(loan, loan[is_gradual & (months_left == 0)])
    strain = is_announced * np.clip(1 - (months_left - 1) / 5, 0, 1)
    limit = rng.lognormal(8.5, 0.7, n_loans).round(-2)[loan]
    repaid = limit * rng.lognormal(rng.normal(-2.8, 0.8, n_loans)[loan] - 0.6 * strain, 0.25)
    drawn = limit * rng.lognormal(rng.normal(-3, 0.8, n_loans)[loan] + 0.6 * strain, 0.35)
    columns = {
        "statement_date": (np.datetime64("2017-01") + month).astype("datetime64[D]"),
        "agreement": _codes(rng, "LN-{:07}", n_loans)[loan],
        "employer": rng.choice(90_000, n_employers, replace=False)[employer] + 10_000,
        "product": rng.choice(["card", "overdraft", "credit line"], n_loans)[loan],
        "credit_limit": limit,
        "repaid": repaid.round(2),
        "drawn": drawn.round(2),
        "defaults": (months_left <= 3).astype(np.int8),
    }
    # More loans were made than are needed, so that whole ones can be left out.
    rows = np.flatnonzero((months_left > 0) & (month >= 0) & (month < n_months))[:n_rows]
    return _by_time({name: values[rows] for name, values in columns.items()})


def sensor_readings(n_rows: int, seed: int) -> pa.Table:
    """Each machine reports every two hours for 60 days. The label is a failure within a day.

    Machines differ widely in their normal readings. Over the two days before a failure, either the vibration creeps
    up from that machine's own level, or the pressure keeps its level and grows unsteady.
    """
    rng = np.random.default_rng(seed)
    n_steps, steps_a_day = 720, 12
    n_machines = -(-n_rows // n_steps)
    machine, step = np.divmod(np.arange(n_rows), n_steps)
    fails = rng.random(n_rows) < 0.0018
    # Each machine's readings end with a mark that is no failure, so that none looks ahead into the next machine's.
    marks = np.flatnonzero(fails | (step == n_steps - 1) | (np.arange(n_rows) == n_rows - 1))
    mark = marks[np.searchsorted(marks, np.arange(n_rows))]
    steps_left = np.where(fails[mark], mark - np.arange(n_rows), n_steps)
    wear = np.clip(1 - steps_left / (2 * steps_a_day), 0, 1)
    is_bearing = (rng.random(n_rows) < 0.55)[mark]
    load = rng.uniform(0.3, 1, n_rows)
    vibration = rng.lognormal(rng.normal(1, 0.5, n_machines)[machine] + 0.17 * wear * is_bearing, 0.08)
    unsteadiness = rng.lognormal(0, 0.4, n_machines)[machine] * (1 + 2.5 * wear * ~is_bearing)
    seconds = step * 2 * HOUR + rng.integers(2 * HOUR, size=n_machines)[machine]
    return _by_time(
        {
            "read_at": np.datetime64("2024-09-01T00:00:00") + seconds,
            "unit": rng.choice(10 * n_machines, n_machines, replace=False)[machine] + 100,
            "hall": rng.choice(list("ABCDE"), n_machines)[machine],
            "load": load.round(2),
            "vibration": vibration.round(3),
            "pressure": rng.normal(rng.uniform(60, 140, n_machines)[machine], unsteadiness).round(1),
            "temperature": rng.normal(rng.uniform(40, 70, n_machines)[machine] + 15 * load, 2).round(1),
            "fails_soon": (steps_left < steps_a_day).astype(np.int8),
        }
    )


def logins(n_rows: int, seed: int) -> pa.Table:
    """Logins over 45 days. Takeovers come to light at no known time.

    People travel and buy devices, so neither a new city nor a new device says much. One kind of intruder tries many
    accounts from one device within two hours. The other comes with both new, and guesses a few times in minutes.
    """
    rng = np.random.default_rng(seed)
    n_users, n_cities, span = max(n_rows // 40, 20), 150, 45 * DAY
    sweep, _ = _runs(rng, n_sweeps := n_rows // 1500, 5, 15)
    guess, _ = _runs(rng, n_guessers := n_rows // 500, 2, 5)
    attack, n_attacks = np.append(sweep, n_sweeps + guess), n_sweeps + n_guessers
    n_plain = n_rows - attack.size
    visit = _runs(rng, n_plain, 1, 2)[0][:n_plain]
    owner = _popular(rng, n_users, n_plain, 0.7)[visit]
    victims = np.append(rng.integers(n_users, size=sweep.size), rng.integers(n_users, size=n_guessers)[guess])
    plain_seconds = rng.integers(span - 600, size=n_plain)[visit] + rng.integers(600, size=n_plain)
    delays = np.append(rng.integers(2 * HOUR, size=sweep.size), rng.integers(600, size=guess.size))
    seconds = np.append(plain_seconds, rng.integers(span - 2 * HOUR, size=n_attacks)[attack] + delays)

    # A user has two devices and replaces each once; a few visits come from a device that is never seen again.
    slot = 2 * owner + (rng.random(n_plain) < 0.3)[visit]
    device = 2 * slot + (plain_seconds > rng.integers(3 * span, size=2 * n_users)[slot])
    device = np.where((rng.random(n_plain) < 0.04)[visit], 4 * n_users + visit, device)
    device = np.append(device, 4 * n_users + n_plain + attack)
    places = _popular(rng, n_cities, n_users + n_plain + n_attacks, 1)
    city = np.where((rng.random(n_plain) < 0.08)[visit], places[n_users + visit], places[owner])
    is_takeover = np.arange(n_rows) >= n_plain
    devices, device = np.unique(device, return_inverse=True)
    return _by_time(
        {
            "when": np.datetime64("2025-05-01T00:00:00") + seconds,
            "login": _codes(rng, "u{}@example.org", n_users)[np.append(owner, victims)],
            "fingerprint": _codes(rng, "f{:06x}", devices.size)[device],
            "city": _codes(rng, "Town {}", n_cities)[np.append(city, places[n_users + n_plain + attack])],
            "client": rng.choice(["web", "android", "ios"], devices.size)[device],
            "wrong_password": rng.random(n_rows) < np.where(is_takeover, 0.4, 0.12),
            "takeover": is_takeover.astype(np.int8),
        }
    )


OTHERS = {
    "ad_clicks": EventTable(ad_clicks, "clicked", "invalid", 0.25),
    "loan_statements": EventTable(loan_statements, "statement_date", "defaults", 92),
    "sensor_readings": EventTable(sensor_readings, "read_at", "fails_soon", 1),
    "logins": EventTable(logins, "when", "takeover", None),
}
TABLES = {"card_events": CARDS} | OTHERS
