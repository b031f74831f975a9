# cython: language_level=3, wraparound=False
# distutils: language = c++
"""The per-row work at the boundary: Python objects to the engine's packed columns."""

from collections.abc import Iterator, Mapping
from functools import lru_cache
from numbers import Real
from operator import index

import numpy as np

from yk.errors import InvalidInputError
from yk.quantity import may_be_devices, parse_devices, parse_quantity

cimport cython
from cpython.bytes cimport PyBytes_FromStringAndSize
from cpython.long cimport PyLong_AsLongLongAndOverflow
from cpython.unicode cimport PyUnicode_AsUTF8AndSize
from libc.math cimport llround
from libc.stdint cimport INT64_MAX, INT64_MIN, int64_t
from libc.string cimport memset
from libcpp.string cimport string
from libcpp.vector cimport vector

# These match engine/base/text.hpp and engine/state/requests.hpp.
cdef enum:
    END_OF_ROW = 0
    END_OF_ITEM = 1
    END_OF_TERM = 2
    MAX_RESOURCES = 128
    MAX_NAME_BYTES = 1024

cdef dict NO_TAGS = {}
cdef tuple SEQUENCES = (list, tuple)
cdef tuple COLLECTIONS = (list, tuple, set, frozenset)
cdef object numpy_bool = np.bool_, numpy_duration = np.timedelta64, ndarray = np.ndarray, int64 = np.dtype(np.int64)


cdef inline const char* checked(object name, str what, bint may_be_empty, Py_ssize_t* length) except NULL:
    """The name as UTF-8, which Python ends with a zero."""
    cdef Py_ssize_t size, i
    cdef const char* text
    if not isinstance(name, str):
        raise InvalidInputError(f"{what} must be a string, not {type(name).__name__}")
    try:
        text = PyUnicode_AsUTF8AndSize(name, &size)
    except UnicodeEncodeError:
        raise InvalidInputError(f"{what} {name[:40]!r} is not valid Unicode") from None
    if size > MAX_NAME_BYTES:
        raise InvalidInputError(f"{what} {name[:40]!r}... is longer than {<int>MAX_NAME_BYTES} bytes")
    if size == 0 and not may_be_empty:
        raise InvalidInputError(f"{what} is empty")
    for i in range(size):
        if <unsigned char>text[i] < 32:
            raise InvalidInputError(f"{what} {name[:40]!r} holds a control character")
    length[0] = size
    return text


cdef int append_name(string& packed, object name, str what, bint may_be_empty, char end) except -1:
    cdef Py_ssize_t size
    cdef const char* text = checked(name, what, may_be_empty, &size)
    packed.append(text, size)
    packed.push_back(end)
    return 0


cdef int append_text(string& packed, object value, str what) except -1:
    return append_name(packed, value, what, False, END_OF_ROW)


cdef int append_optional_text(string& packed, object value, str what) except -1:
    if value is not None:
        return append_text(packed, value, what)
    packed.push_back(END_OF_ROW)
    return 0


cdef object items_of(object mapping, str what):
    if type(mapping) is not dict and not isinstance(mapping, Mapping):
        raise InvalidInputError(f"{what} must be a mapping, not {type(mapping).__name__}")
    return mapping.items()


cdef int append_labels(string& packed, object labels, str what) except -1:
    if labels is not None:
        for name, value in items_of(labels, what):
            append_name(packed, name, "a label's name", False, END_OF_ITEM)
            append_name(packed, value, "a label's value", True, END_OF_ITEM)
    packed.push_back(END_OF_ROW)
    return 0


cdef int append_terms(string& packed, object terms, str what, str of_name, str of_value, str if_empty) except -1:
    if terms is not None:
        for name, values in items_of(terms, what):
            append_name(packed, name, of_name, False, END_OF_ITEM)
            if not isinstance(values, COLLECTIONS):
                values = (values,)
            elif not values:
                raise InvalidInputError(if_empty.format(name))
            for value in values:
                append_name(packed, value, of_value, True, END_OF_ITEM)
            packed.push_back(END_OF_TERM)
    packed.push_back(END_OF_ROW)
    return 0


cdef int append_selector(string& packed, object selector, str what) except -1:
    if_empty = "the selector allows no value for {!r}"
    return append_terms(packed, selector, what, "a selector's label", "a selector's value", if_empty)


cdef int append_task_labels(string& packed, object labels, str what) except -1:
    return append_terms(packed, labels, what, "a label's name", "a label's value", "the label {!r} has no value")


ctypedef int (*Appender)(string&, object, str) except -1


cdef inline int64_t whole_number(object value, object what, int64_t lowest, int64_t highest) except? -2:
    if type(value) is not int and type(value) is not bool:
        try:
            value = int(value) if isinstance(value, numpy_bool) else index(value)
        except TypeError:
            kind = "True or False" if (lowest, highest) == (0, 1) else "a whole number"
            raise InvalidInputError(f"{what} must be {kind}, not {type(value).__name__}") from None
    cdef int overflow
    cdef int64_t number = PyLong_AsLongLongAndOverflow(value, &overflow)
    if overflow or not lowest <= number <= highest:
        raise InvalidInputError(f"{what} must be between {lowest} and {highest}")
    return number


cdef int64_t nanoseconds(object seconds, object what, int64_t lowest, int64_t highest) except? -2:
    cdef double number = -1
    if type(seconds) is int or type(seconds) is float or isinstance(seconds, Real):
        try:
            number = float(seconds)
        except (OverflowError, TypeError, ValueError):
            pass
    if isinstance(seconds, numpy_duration) or not lowest <= number * 1e9 <= highest:
        raise InvalidInputError(f"{what} must be a number of seconds between 0 and {highest // 10**9}")
    cdef int64_t whole = <int64_t>number
    return whole * 1_000_000_000 + llround((number - whole) * 1e9)


ctypedef int64_t (*NumberReader)(object, object, int64_t, int64_t) except? -2


cdef inline bint is_plainly_one(object value):
    return value is None or type(value) is str or type(value) is int or type(value) is bool or type(value) is dict


cdef inline object as_column(object value):
    """A list or tuple if the value has one entry for each row, else None."""
    if is_plainly_one(value):
        return None
    if type(value) is list or isinstance(value, SEQUENCES):
        return value
    if isinstance(value, (str, bytes, Mapping)) or not hasattr(value, "__len__"):
        return None
    try:
        value = value.tolist() if hasattr(value, "tolist") else list(value)
    except (TypeError, LookupError):
        return None
    return value if type(value) is list else None


cpdef check_name(name, str what, bint may_be_empty=False):
    """Return `name` if the engine can hold it."""
    cdef Py_ssize_t size
    checked(name, what, may_be_empty, &size)
    return name


def check_number(value, str what, int64_t lowest, int64_t highest):
    return whole_number(value, what, lowest, highest)


def check_seconds(value, str what, int64_t highest_ns):
    """In nanoseconds."""
    return nanoseconds(value, what, 0, highest_ns)


cpdef as_rows(value, str what):
    """The column that sets the length of a batch, as a list or tuple."""
    column = as_column(value)
    if column is not None:
        return column
    if isinstance(value, Iterator):
        return list(value)
    raise InvalidInputError(f"{what} must be a list, tuple or array, not {type(value).__name__}")


def pack_names(names, str what):
    cdef string packed
    for name in names:
        append_name(packed, name, what, False, END_OF_ITEM)
    return PyBytes_FromStringAndSize(packed.data(), packed.size())


def check_submitter(queue, user, groups, tags):
    """The groups and the tags, if all four are well formed."""
    check_name(user, "a user's name", True)
    if queue is not None:
        check_name(queue, "a queue's name", True)
    groups = as_rows(groups, "groups")
    for group in groups:
        check_name(group, "a group's name")
    if tags is None:
        return groups, NO_TAGS
    if not isinstance(tags, Mapping) or not all([isinstance(text, str) for tag in tags.items() for text in tag]):
        raise InvalidInputError("tags must be a mapping of strings to strings")
    return groups, tags


def pack_labels(labels):
    cdef string packed
    append_labels(packed, labels, "labels")
    return PyBytes_FromStringAndSize(packed.data(), packed.size() - 1)


class Table:
    """The base of `yk.ResourceTable`, which this module cannot import."""

    __slots__ = ()


cdef struct Cell:
    int row, column
    int64_t amount


cdef struct NumberField:
    int64_t lowest, highest, absent
    bint is_optional
    NumberReader read


@cython.final
cdef class NumberFields:
    """Each is (name, lowest, highest, stand-in for None). One named `*_s` is given in seconds, and packed in ns."""

    cdef readonly tuple names
    cdef vector[NumberField] fields

    def __cinit__(self, *fields):
        cdef NumberField field
        self.names = tuple([name for name, *_ in fields])
        for name, field.lowest, field.highest, absent in fields:
            field.absent, field.is_optional = absent or 0, absent is not None
            field.read = nanoseconds if name.endswith("_s") else whole_number
            self.fields.push_back(field)


cdef inline int64_t read_number(NumberField& field, object what, object value) except? -2:
    return field.absent if value is None and field.is_optional else field.read(value, what, field.lowest, field.highest)


@cython.boundscheck(False)
cdef bytes one_row(NumberFields fields, tuple values):
    cdef Py_ssize_t position, width = fields.fields.size()
    if len(values) != width:
        raise ValueError("a value is needed for each field")
    cdef bytes packed = PyBytes_FromStringAndSize(NULL, width * sizeof(int64_t))
    cdef int64_t* cells = <int64_t*><char*>packed
    for position in range(width):
        cells[position] = read_number(fields.fields[position], fields.names[position], values[position])
    return packed


@cython.final
@cython.freelist(4)
cdef class Batch:
    """Packs the columns of one call. A bad entry refuses its row; a bad value meant for every row raises.

    A `single` call has no columns: each of its values, even a list, is meant for its one row.
    Only the resources in `devices` may have fractions. None leaves it to the engine to say which those are.
    """

    cdef readonly Py_ssize_t rows
    cdef readonly bint single
    cdef readonly dict errors
    cdef frozenset devices

    def __cinit__(self, Py_ssize_t rows, bint single=False, frozenset devices=None):
        self.devices = devices
        self.rows = rows
        self.single = single
        self.errors = {}

    cpdef object column(self, object value, str what):
        column = None if self.single else as_column(value)
        if column is not None and len(column) != self.rows:
            raise InvalidInputError(f"{what}: {len(column)} entries for {self.rows} rows")
        return column

    cdef bytes pack(self, object value, str what, Appender append):
        cdef string packed
        cdef size_t start
        cdef Py_ssize_t row = 0
        column = self.column(value, what)
        if column is None:
            append(packed, value, what)
        else:
            packed.reserve(16 * self.rows)
            for entry in column:
                if entry is None and append != append_text:
                    packed.push_back(END_OF_ROW)
                    row += 1
                    continue
                start = packed.size()
                try:
                    append(packed, entry, what)
                except InvalidInputError as error:
                    self.errors.setdefault(row, error)
                    packed.resize(start)
                    packed.push_back(END_OF_ROW)
                row += 1
        return PyBytes_FromStringAndSize(packed.data(), packed.size())

    cpdef bytes texts(self, value, str what):
        cdef Py_ssize_t size
        cdef const char* text
        if type(value) is not str:
            return self.pack(value, what, append_text)
        text = checked(value, what, False, &size)
        return PyBytes_FromStringAndSize(text, size + 1)

    cpdef bytes optional_texts(self, value, str what):
        return b"\0" if value is None else self.pack(value, what, append_optional_text)

    def labels(self, value):
        return self.pack(value, "labels", append_labels)

    cpdef bytes task_labels(self, value):
        return b"\0" if value is None else self.pack(value, "labels", append_task_labels)

    def asks(self, app, keys, resources, tuple places, NumberFields fields, tuple numbers):
        """The texts, resource names, amounts and numbers of asks, from the arguments of `add_asks`."""
        node, required_node, task_group, selector = places
        texts = (
            self.texts(app, "an application's name"),
            self.texts(keys, "a key"),
            self.optional_texts(node, "node"),
            self.optional_texts(required_node, "required_node"),
            self.optional_texts(task_group, "task_group"),
            b"\0" if selector is None else self.pack(selector, "node_selector", append_selector),
        )
        names, amounts = self.amounts(resources)
        return texts, names, amounts, self.numbers(fields, numbers)

    cpdef bytes numbers(self, NumberFields fields, tuple values):
        """A matrix with a column for each field. It has one row if that stands for all."""
        cdef Py_ssize_t row, rows = 1, position, width = fields.fields.size()
        cdef int64_t number = 0
        cdef tuple entries
        cdef object previous
        if self.single:
            return one_row(fields, values)
        for value in values:
            if not is_plainly_one(value):
                rows = self.rows
        cdef bytes packed = PyBytes_FromStringAndSize(NULL, rows * width * sizeof(int64_t))
        cdef int64_t* cells = <int64_t*><char*>packed
        for position in range(width):
            what, value = fields.names[position], values[position]
            column = self.column(value, what)
            if column is None:
                number = read_number(fields.fields[position], what, value)
                for row in range(rows):
                    cells[row * width + position] = number
                continue
            entries = tuple(column)
            previous = entries  # no entry is this
            for row in range(rows):
                value = entries[row]
                if value is not previous:  # most columns repeat one object
                    try:
                        number = read_number(fields.fields[position], what, value)
                    except InvalidInputError as error:
                        self.errors.setdefault(row, error)
                        value = entries
                    previous = value
                cells[row * width + position] = number
        return packed

    cpdef tuple amounts(self, value, bint base_units=False):
        """The resource names, and a matrix in base units, from a table, one mapping or one for each row."""
        cdef Py_ssize_t row, position, width
        cdef list columns = []
        cdef vector[Cell] entries
        cdef size_t i, start, size
        if type(value) is not dict and not self.single and isinstance(value, Table):
            if len(value._values) != self.rows:
                raise InvalidInputError(f"resources: {len(value)} entries for {self.rows} rows")
            return value._names, value._values.tobytes()
        column = self.column(value, "resources")
        entries.reserve(4 if column is None else 4 * self.rows)
        if column is None:
            read_amounts(value, 0, columns, entries, base_units, self.devices)
        else:
            for row in range(self.rows):
                start = entries.size()
                known = len(columns)
                try:
                    read_amounts(column[row], row, columns, entries, base_units, self.devices)
                except InvalidInputError as error:
                    self.errors.setdefault(row, error)
                    entries.resize(start)
                    del columns[known:]
        width = len(columns)
        size = (self.rows if column is not None else 1) * width * sizeof(int64_t)
        cdef bytes packed = PyBytes_FromStringAndSize(NULL, size)
        cdef int64_t* cells = <int64_t*>memset(<char*>packed, 0, size)
        for i in range(entries.size()):
            cells[entries[i].row * width + entries[i].column] = entries[i].amount
        return columns, packed if column is not None or self.rows == 1 else packed * self.rows

    def skipped(self):
        """A byte for each row: not zero if packing refused it."""
        if not self.errors:
            return b"\0" if self.rows == 1 else bytes(self.rows)
        flags = bytearray(self.rows)
        for row in self.errors:
            flags[row] = 1
        return bytes(flags)


def tabulate(rows):
    """The resource names and the matrix of mappings in base units."""
    rows = as_rows(rows, "rows")
    cdef Batch batch = Batch.__new__(Batch, len(rows))
    names, cells = batch.amounts(rows, True)
    for row, error in batch.errors.items():
        raise InvalidInputError(f"row {row}: {error}")
    return tuple(names), ndarray((batch.rows, len(names)), int64, cells)


cdef inline Py_ssize_t column_of(object name, list columns, Py_ssize_t likely) except -1:
    if likely < len(columns) and (columns[likely] is name or columns[likely] == name):
        return likely
    if name in columns:
        return columns.index(name)
    check_name(name, "a resource's name")
    if len(columns) == MAX_RESOURCES:
        raise InvalidInputError(f"more than {<int>MAX_RESOURCES} resource names")
    columns.append(name)
    return len(columns) - 1


cdef int read_amounts(
    object amounts, Py_ssize_t row, list columns, vector[Cell]& entries, bint base_units, frozenset devices
) except -1:
    cdef Py_ssize_t position = -1
    cdef int64_t amount
    if type(amounts) is not dict:
        amounts = dict(items_of(amounts, "resources"))
    for name, value in (<dict>amounts).items():
        if type(value) is not int and not base_units and (devices is None or name in devices):
            name, value = share(name, value, devices is not None, amounts)
        position = column_of(name, columns, position + 1)
        amount = whole_number(value, name, INT64_MIN, INT64_MAX) if base_units else quantity(name, value)
        entries.push_back(Cell(row, position, amount))
    return 0


cdef tuple share(object name, object value, bint is_device, dict amounts):
    """The column and the amount for a fraction of a device. Anything else is left as it is."""
    if not is_device:
        try:
            quantity(check_name(name, "a resource's name"), value)
            return name, value
        except InvalidInputError:
            if not isinstance(name, str) or not may_be_devices(name):
                raise
    found = parsed_devices(name, value) if is_worth_keeping(value) else parse_devices(name, value)
    if found[0] != name and found[0] in amounts:
        raise InvalidInputError(f"{name} has a share under both of its names")
    return found


cdef int64_t quantity(object name, object value) except -1:
    cdef int64_t number
    cdef int overflow
    if type(value) is int:
        number = PyLong_AsLongLongAndOverflow(value, &overflow)
        if 0 <= number < 1_000_000_000_000_000:
            return number * 1000 if name == "vcore" else number
    return parsed_quantity(name, value) if is_worth_keeping(value) else parse_quantity(name, value)


# Most tasks spell their amounts as an earlier one did.
cdef object parsed_quantity = lru_cache(8192)(parse_quantity), parsed_devices = lru_cache(1024)(parse_devices)


cdef inline bint is_worth_keeping(object value):
    return type(value) is float or (type(value) is str and len(<str>value) < 32)
