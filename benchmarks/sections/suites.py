"""Resight's accuracy, trust, size and speed on the whole suites."""

from benchmarks.acceptance import accept
from benchmarks.report import table
from benchmarks.suite import PHOTOS, VIDEO

BY_SET = {"mAP": "map", "verified precision": "verified_precision", "verified recall": "verified_recall"}


def measure() -> str:
    suites = {"photos": PHOTOS, "clips": VIDEO}
    sets = [
        [name, str(len(suite.topics(name))), *(f"{accept(suite)[f'{name}.{key}']:.3f}" for key in BY_SET.values())]
        for suite in suites.values()
        for name in suite.sets()
    ]
    columns = []
    for suite in suites.values():
        figures, absent = accept(suite), len(suite.topics("absent"))
        located = figures.get("planted.located")
        columns.append(
            {
                "files": f"{len(suite.names()):,}",
                "mAP, mean of the sets": f"{figures['map']:.3f}",
                "absent topics with a false alarm": f"{figures['absent.false_alarms'] * absent:.0f} of {absent}",
                "right hits with the right time and outline": "" if located is None else f"{located:.3f}",
                "index, MB": f"{figures['index.megabytes']:.1f}",
                "index, ms a file": f"{figures['index.cpu_ms_per_file']:,.0f}",
                "cores busy while indexing": f"{figures['index.cores_busy']:.2f}",
                "query, ms an example": f"{figures['query.cpu_ms_per_example']:,.0f}",
            }
        )
    totals = [[label, *(column[label] for column in columns)] for label in columns[0]]
    return f"{table(['set', 'topics', *BY_SET], sets)}\n\n{table(['', *suites], totals)}"
