# cython: language_level=3, wraparound=False
# distutils: language = c++
"""Turns a scenario's lines into the arguments of calls, straight from their slots."""

from types import MemberDescriptorType

cimport cython
from cpython.list cimport PyList_GET_ITEM, PyList_New, PyList_SET_ITEM
from cpython.object cimport PyObject
from cpython.ref cimport Py_INCREF
from libc.stdint cimport UINT64_MAX, uint64_t
from libcpp.vector cimport vector


cdef extern from "structmember.h":
    ctypedef struct PyMemberDef:
        Py_ssize_t offset

    ctypedef struct PyMemberDescrObject:
        PyMemberDef* d_member


cdef struct Slot:
    Py_ssize_t offset
    PyObject* default  # at which the argument is left out


cdef inline PyObject* read(PyObject* line, Slot& slot) noexcept:
    return (<PyObject**>(<char*>line + slot.offset))[0]


@cython.final
cdef class LineReader:
    """For one class of lines. `parameters` has the name, the `Field` and the default of each, the positional first."""

    cdef object kind
    cdef tuple parameters, names, fields, converters
    cdef size_t positional, resources_at
    cdef vector[Slot] slots

    def __cinit__(self, kind, parameters, size_t positional):
        self.kind, self.parameters, self.positional = kind, tuple(parameters), positional
        if len(self.parameters) > 64:
            raise TypeError(f"{kind} has more fields than a mask has bits")
        self.names, self.fields, _ = zip(*self.parameters)
        self.converters = tuple([field.read for field in self.fields])
        self.resources_at = len(self.fields)
        for _, field, default in self.parameters:
            if field.name == "resources":
                self.resources_at = self.slots.size()
            if not isinstance(slot := getattr(kind, field.name), MemberDescriptorType):
                raise TypeError(f"{field.name} is not a slot of {kind}")
            self.slots.push_back(Slot((<PyMemberDescrObject*><PyObject*>slot).d_member.offset, <PyObject*>default))

    cdef uint64_t given_in(self, object line) except? 0:
        """A bit for each parameter that is not at its default."""
        cdef size_t i
        cdef uint64_t given = 0
        cdef bint is_whole = type(line) is self.kind
        cdef Slot* slots = self.slots.data()
        for i in range(self.slots.size() if is_whole else 0):
            given |= <uint64_t>(read(<PyObject*>line, slots[i]) != slots[i].default) << i
            is_whole &= read(<PyObject*>line, slots[i]) != NULL
        if not is_whole:
            raise TypeError(f"{line!r} is not a whole {self.kind}")
        return given

    def arguments(self, line):
        """For the single call."""
        cdef size_t i
        cdef list arguments = []
        cdef dict options = {}
        cdef uint64_t given = self.given_in(line)
        for i in range(self.slots.size()):
            value = <object>read(<PyObject*>line, self.slots[i])
            if not given >> i & 1 or (value is None and i >= self.positional):
                continue
            if self.converters[i] is not None:
                value = self.converters[i](value)
            if i < self.positional:
                arguments.append(value)
            else:
                options[self.names[i]] = value
        return arguments, options

    def batch_arguments(self, list lines, table):
        """For the batch call, given the lines' amounts as a table."""
        cdef size_t i
        cdef list arguments = []
        cdef dict options = {}
        cdef uint64_t given = 0 if lines else UINT64_MAX
        for line in lines:
            given |= self.given_in(line)
        for i in range(self.positional):
            arguments.append(table if self.fields[i].name == "resources" else self.column(lines, self.slots[i]))
        for i in range(self.positional, self.slots.size()):
            if given >> i & 1:
                options[self.names[i]] = self.fields[i].read_column(self.column(lines, self.slots[i]))
        return arguments, options

    def amounts(self, list lines):
        """The `resources` of each."""
        cdef Slot slot = self.slots.at(self.resources_at)
        for line in lines:
            if type(line) is not self.kind or read(<PyObject*>line, slot) == NULL:
                raise TypeError(f"{line!r} is not a whole {self.kind}")
        return self.column(lines, slot)

    cdef list column(self, list lines, Slot& slot):
        cdef Py_ssize_t row
        cdef list values = PyList_New(len(lines))
        for row in range(len(lines)):
            value = <object>read(PyList_GET_ITEM(lines, row), slot)
            Py_INCREF(value)
            PyList_SET_ITEM(values, row, value)
        return values
