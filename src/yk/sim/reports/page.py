"""`--report`: one HTML page that needs no script and fetches nothing."""

import html
from collections.abc import Iterator, Sequence
from typing import TextIO

from yk.sim.comparison import Figure, Section, compare
from yk.sim.reports import printable
from yk.sim.reports.charts import COLOURS, draw_charts
from yk.sim.reports.wording import change, counted, problems, shortened, spelt, warnings_of, workload_line
from yk.sim.runs import Run

_MAX_QUEUES, _MAX_LINES = 100, 20
_HEADLINES = ("Mean wait", "95% wait", "Mean bounded slowdown", "Preemptions")
_NOTES = {
    "All jobs": "Waits are of the jobs that started. Bounded slowdown is max(1, (wait + run) / max(run, 10 s)). "
    "Work lost is the time that preempted tasks had run.",
    "Time below the guarantee": "While the queue had tasks waiting, and had reached none of its guaranteed amounts.",
}
_STYLE = """
body { margin: 0; background: #f4f6f8; color: #1c232b; font: 15px/1.45 system-ui, sans-serif }
main { max-width: 1080px; margin: auto; padding: 28px 20px }
h1 { margin: 0; font-size: 26px } h2 { margin: 0; font-size: 17px }
h1, h2, p, li, .key { overflow-wrap: anywhere }
p { margin: 4px 0 10px; color: #56606c } section p { font-size: 13.5px }
section { margin-top: 16px; padding: 16px 20px; background: white; border: 1px solid #dfe3e8; border-radius: 8px;
  overflow-x: auto; break-inside: avoid }
.cards { display: grid; grid-template-columns: repeat(4, minmax(0, 1fr)); gap: 0 16px }
@media (max-width: 960px) { .cards { grid-template-columns: repeat(2, minmax(0, 1fr)) } }
.cards h2 { font-size: 13.5px; font-weight: 500; color: #56606c } .cards div { margin-top: 8px }
.cards b { font-size: 22px; font-weight: 600 } .cards .key { display: block; margin: 0; font-size: 13px }
.key { margin-right: 16px } .key i { display: inline-block; width: 10px; height: 10px; margin-right: 6px;
  border-radius: 2px; print-color-adjust: exact }
svg { display: block; width: 100%; min-width: 640px; height: auto }
table { width: 100%; border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { padding: 5px 0 5px 16px; border-top: 1px solid #e8ebef; text-align: right; font-weight: 400 }
thead th { border: 0; font-weight: 600 } thead .key { margin: 0 } td { white-space: nowrap }
tbody th { width: 30%; min-width: 9em; padding-left: 0; text-align: left; overflow-wrap: anywhere }
td.change { width: 4.5em; padding-left: 8px; text-align: left }
.better, .worse { font-size: 13px; font-weight: 600 } .better { color: #0b7a4b } .worse { color: #b93815 }
ul { margin: 8px 0 0; padding-left: 20px }
""" + "".join(f".run{run} {{ background: {colour} }}\n" for run, colour in enumerate(COLOURS))


def write_page(runs: Sequence[Run], subject: str, file: TextIO) -> None:
    """`subject` says what was simulated."""
    title = _text(f"yk simulate: {subject}")
    file.write(
        '<!DOCTYPE html>\n<html lang="en">\n<head>\n<meta charset="utf-8">\n'
        """<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">\n"""
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
        f"<title>{title}</title>\n<style>{_STYLE}</style>\n</head>\n<body>\n<main>\n<h1>{title}</h1>\n"
    )
    file.writelines(f"{part}\n" for part in _body(runs))
    file.write("</main>\n</body>\n</html>\n")


def _body(runs: Sequence[Run]) -> Iterator[str]:
    summaries, names = [run.summary for run in runs], [run.name for run in runs]
    keys = [f'<span class="key"><i class="run{n}"></i>{_text(shortened(name))}</span>' for n, name in enumerate(names)]
    sections = compare(summaries, _MAX_QUEUES)
    against = f" Changes are measured against {_text(names[0])}." if len(runs) > 1 else ""
    yield f"<p>{workload_line(summaries[0])}; {counted(summaries[0].skipped, 'row')} skipped.{against}</p>"
    yield '<div class="cards">'
    yield from (_card(figure, keys) for figure in sections[0].figures if figure.label in _HEADLINES)
    yield "</div>"
    if warnings := warnings_of(summaries, names):
        yield _list("Warnings", warnings)
    for title, caption, svg in draw_charts(runs):
        legend = f"<p>{' '.join(keys)}</p>" if len(runs) > 1 else ""
        picture = f'<div role="img" aria-label="{_text(f"{title}. {caption}")}">{svg}</div>'
        yield f"<section><h2>{title}</h2><p>{_text(caption)}</p>{legend}{picture}</section>"
    yield from (_table(section, keys) for section in sections)
    yield from (_list(title, lines) for title, lines in problems(summaries, names))


def _card(figure: Figure, keys: Sequence[str]) -> str:
    values = "".join(
        f"<div>{key if len(keys) > 1 else ''}<b>{spelt(value, figure.unit)}</b> {_change(figure, run)}</div>"
        for run, (key, value) in enumerate(zip(keys, figure.values, strict=True))
    )
    return f"<section><h2>{figure.label}</h2>{values}</section>"


def _table(section: Section, keys: Sequence[str]) -> str:
    note = _NOTES.get(section.title, "")
    if section.left_out:
        note += f" Not shown: {counted(section.left_out, 'more queue')}; --json has them all."
    head = "".join(f'<th scope="col">{key}</th>{"<th></th>" if run else ""}' for run, key in enumerate(keys))
    rows = []
    for figure in section.figures:
        cells = "".join(
            f"<td>{spelt(value, figure.unit)}</td>" + (f'<td class="change">{_change(figure, run)}</td>' if run else "")
            for run, value in enumerate(figure.values)
        )
        rows.append(f'<tr><th scope="row">{_text(figure.label)}</th>{cells}</tr>\n')
    table = f"<table><thead><tr><th></th>{head}</tr></thead><tbody>\n{''.join(rows)}</tbody></table>"
    return f"<section><h2>{section.title}</h2>{f'<p>{note}</p>' if note else ''}{table}</section>"


def _change(figure: Figure, run: int) -> str:
    text, better = change(figure, run)
    verdict = "better" if better else "worse"
    return f'<span class="{verdict}" title="{verdict}">{text}</span>' if text else ""


def _list(title: str, lines: Sequence[str]) -> str:
    more = [f"and {len(lines) - _MAX_LINES:,} more; --json has them all"] if len(lines) > _MAX_LINES else []
    items = "".join(f"<li>{_text(line)}</li>" for line in [*lines[:_MAX_LINES], *more])
    return f"<section><h2>{_text(title)}</h2><ul>{items}</ul></section>"


def _text(text: str) -> str:
    return html.escape(printable(text))
