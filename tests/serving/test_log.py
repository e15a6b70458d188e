from rarebird.serving.log import MOST_KINDS, QUIET_SECONDS, WarningLog, muted


def test_repeats_are_counted_and_reported_after_a_while(caplog):
    now = 0
    log = WarningLog(lambda: now)
    for n_cells in ("1", "2", "3,000"):
        log.add(f'{n_cells} cell(s) in "v1".')
    log.add('1 cell(s) in "v2".')
    with muted():
        log.add("Not for the operator.")
    log.report_repeats()
    assert caplog.messages == ['1 cell(s) in "v1".', '1 cell(s) in "v2".']

    now = QUIET_SECONDS
    log.report_repeats()
    log.add('5 cell(s) in "v1".')
    log.add('5 cell(s) in "v2".')
    assert caplog.messages[2:] == ['2 more like this: 3,000 cell(s) in "v1".', '5 cell(s) in "v2".']


def test_ever_new_warnings_do_not_flood_the_log(caplog):
    log = WarningLog()
    for i in range(1000):
        log.add(f'A cell in "{i}".')
    assert len(caplog.messages) == MOST_KINDS + 1
