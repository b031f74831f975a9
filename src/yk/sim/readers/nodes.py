"""Our own CSV format for nodes."""

from functools import partial

from yk.quantity import INT64_MAX
from yk.sim.model import Cluster
from yk.sim.readers.amounts import checked_name, read_labels
from yk.sim.readers.columns import RESOURCE_HEADINGS, Columns, headings
from yk.sim.readers.rows import NodeRow, to_cluster
from yk.sim.readers.sheet import Sheet

EXAMPLE_HEADER = "name,count,vcore,memory,gpu,labels"
HEADINGS = RESOURCE_HEADINGS | headings(
    name="name node nodename nodeid host hostname", count="count nodes nodecount quantity", labels="labels label"
)


def read_nodes(sheet: Sheet) -> Cluster:
    columns = Columns(sheet, HEADINGS)
    columns.require(EXAMPLE_HEADER, "name")
    name = columns.reader("name", checked_name)
    count = columns.reader("count", partial(columns.numbers.whole, lowest=0, highest=INT64_MAX), 1)
    capacity = columns.amounts_reader()
    no_labels: dict[str, str] = {}
    labels = columns.reader("labels", read_labels, no_labels)
    rows = sheet.convert(lambda cells: NodeRow(name(cells), count(cells), capacity(cells), labels(cells)))
    return to_cluster(sheet, rows, columns.warnings)
