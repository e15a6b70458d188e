"""Tell a file's format from its content, and plan it."""

from dataclasses import replace

from rarebird.config.data import ReadingOptions
from rarebird.io.formats import parquet, workbook
from rarebird.io.formats.arff import looks_like_arff, plan_arff
from rarebird.io.formats.base import Expected, FilePlan
from rarebird.io.formats.delimited import plan_delimited
from rarebird.io.formats.json_lines import looks_like_json, plan_json_lines
from rarebird.io.formats.libsvm import looks_like_libsvm, plan_libsvm
from rarebird.io.formats.text import TextFile
from rarebird.io.location import Location, classify_io_error

_SIGNS = {"arff": looks_like_arff, "jsonl": looks_like_json, "libsvm": looks_like_libsvm}


def _plan_text(source: TextFile, options: ReadingOptions, expected: Expected) -> FilePlan:
    head = source.head()
    if not head:
        return FilePlan({}, [])
    seeming = next((name for name, fits in _SIGNS.items() if fits(head)), "csv")
    match options.format or seeming:
        case "arff":
            return plan_arff(source, head)
        case "jsonl":
            return plan_json_lines(source, head)
        case "libsvm":
            return plan_libsvm(source, head, expected.names)
        case _:
            return plan_delimited(source, head, options, expected)


def plan_file(file: Location, options: ReadingOptions, expected: Expected) -> FilePlan:
    try:
        with file.open() as handle:
            magic = handle.read(4)
    except OSError as error:
        raise classify_io_error(error, file, f"{file} cannot be opened: {error}") from None
    if magic == parquet.MAGIC:
        return parquet.plan_parquet(file)
    if magic in workbook.MAGICS:
        source = TextFile(file, sheet=workbook.choose_sheet(file, options.sheet, expected.names))
        options = options.model_copy(update={"format": "csv", "separator": ",", "quote": '"'})
        guesses = [f'sheet "{source.sheet}"']
    else:
        source = TextFile(file, options.encoding) if options.encoding else TextFile.in_its_encoding(file)
        guesses = [] if source.encoding == "utf-8" else [f"encoding {source.encoding}"]
    plan = _plan_text(source, options, expected)
    return replace(plan, guesses=[*guesses, *plan.guesses])
