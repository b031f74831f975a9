// Turns a table into Python's arrays, without copying, or into records.
#include "tables.hpp"

namespace yk::bindings {

namespace {

// What a field's cells become. These are the members of `Cells` in yk/_codec/columns.py.
enum class Cells { kText, kOptionalText, kDeviceIds, kNumber, kOptionalNumber, kFlag, kAmounts, kBounds };

std::string_view view_of(PyObject* text) { return py::handle(text).cast<std::string_view>(); }

// Reads the tuple of `hand_over`.
struct Handed {
    explicit Handed(const py::tuple& parts) {
        if (parts.size() != 3 || !PyTuple_Check(PyTuple_GET_ITEM(parts.ptr(), 2))) throw py::type_error("not a table");
        owner = PyTuple_GET_ITEM(parts.ptr(), 1);
        resources = PyTuple_GET_ITEM(parts.ptr(), 2);
        if (!(table = static_cast<Table*>(PyCapsule_GetPointer(owner.ptr(), nullptr)))) throw py::error_already_set();
    }

    size_t resource_count() const { return PyTuple_GET_SIZE(resources); }
    // Fields are mostly asked for in the table's order.
    Table::Column& column(std::string_view wanted) const {
        if (next < table->columns.size() && wanted == table->columns[next].first) return table->columns[next++].second;
        if (Table::Column* found = table->find(wanted)) return *found;
        throw py::key_error(std::string(wanted));
    }

    Table* table;
    py::handle owner;
    PyObject* resources;
    mutable size_t next = 0;
};

// Equal texts share one object: neighbours always, and others too if `repeats`, as nodes' names do.
// Call for each row. A long column would otherwise keep every other thread waiting for tenths of a second.
void share_gil(size_t row) {
    constexpr size_t kRowsInTurn = 32'768;
    if (row % kRowsInTurn == kRowsInTurn - 1) const WithoutGil turn;
}

py::object to_list(const Texts& texts, size_t rows, bool repeats) {
    py::list list(rows);
    std::vector<std::pair<std::string_view, PyObject*>> seen(
        repeats ? std::min<size_t>(std::bit_ceil(rows / 4 + 1), 1 << 18) : 1);
    std::string_view rest(texts.bytes.data(), texts.bytes.size());
    for (size_t row = 0; row < rows; ++row) {
        share_gil(row);
        const std::string_view text = take_until(rest, kEndOfRow);
        auto& [known, item] = seen[repeats ? hash_name(text) & (seen.size() - 1) : 0];
        if (item && known == text) {
            Py_INCREF(item);
        } else {
            item = py::str(text.data(), text.size()).release().ptr();
            known = {PyUnicode_IS_ASCII(item) ? static_cast<const char*>(PyUnicode_DATA(item)) : text.data(),
                     text.size()};
        }
        PyList_SET_ITEM(list.ptr(), static_cast<Py_ssize_t>(row), item);
    }
    return list;
}

py::object convert(const Handed& handed, const Numbers& numbers) {
    return share(handed.owner, numbers.data(), {handed.table->rows}, {sizeof(int64_t)});
}

template <class Cell>
py::object convert(const Handed& handed, Grid<Cell>& grid) {
    grid.widen(handed.resource_count());  // only ever at the first call, before anything shares it
    return share(handed.owner, grid.cells.data(), {handed.table->rows, handed.resource_count()},
                 {grid.width * sizeof(Cell), sizeof(Cell)});
}

py::object raw_column(const Handed& handed, std::string_view name) {
    return std::visit(
        [&]<class Kind>(Kind& cells) {
            if constexpr (std::is_same_v<Kind, Texts>)
                return to_list(cells, handed.table->rows, name == "node");
            else
                return convert(handed, cells);
        },
        handed.column(name));
}

// Whole cores and devices are the units. Cells that are `missing` are left out.
py::object to_mapping(const Handed& handed, const Amounts& grid, size_t row, int64_t missing) {
    py::dict mapping;
    for (size_t r = 0; r < handed.resource_count(); ++r) {
        const int64_t amount = r < grid.width ? grid.cells.data()[row * grid.width + r] : 0;
        if (amount == missing) continue;
        auto name = py::reinterpret_borrow<py::object>(PyTuple_GET_ITEM(handed.resources, r));
        const std::string_view text = view_of(name.ptr());
        const bool is_share = text.ends_with(kThousandths);
        if (is_share) name = py::str(text.data(), text.size() - kThousandths.size());
        const int64_t unit = is_share || text == "vcore" ? 1000 : 1;
        const py::object value = own(amount % unit ? PyFloat_FromDouble(static_cast<double>(amount) / 1000)
                                                   : PyLong_FromLongLong(amount / unit));
        if (PyDict_SetItem(mapping.ptr(), name.ptr(), value.ptr())) throw py::error_already_set();
    }
    return mapping;
}

py::object to_device_ids(std::string_view text) {
    py::dict mapping;
    while (!text.empty()) {
        const std::vector<std::string_view> items = split(take_until(text, kEndOfTerm), kEndOfItem);
        py::tuple ids(std::max<size_t>(items.size(), 1) - 1);
        for (size_t i = 1; i < items.size(); ++i) ids[i - 1] = py::int_(whole_number(items[i]).value());
        mapping[py::cast(items.at(0))] = ids;
    }
    return mapping;
}

// One field of each row in turn. `how` is one of `Cells`; a dict of what each number stands for; or a function of the
// raw column and the resource names.
class Field {
  public:
    Field() = default;
    Field(const Handed& handed, std::string_view name, py::handle how)
        : handed_(&handed), column_(&handed.column(name)) {
        if (PyDict_Check(how.ptr())) {
            members_ = how;
            return;
        }
        if (PyLong_Check(how.ptr())) {
            cells_ = static_cast<Cells>(PyLong_AsLong(how.ptr()));
            if (cells_ > Cells::kDeviceIds) return;
            const Texts& texts = std::get<Texts>(*column_);
            if (handed.table->rows == 1) {
                only_text_ = {texts.bytes.data(), texts.bytes.size() - 1};
            } else {
                values_ = raw_column(handed, name);
            }
            return;
        }
        const py::object raw = raw_column(handed, name);
        PyObject* const arguments[] = {raw.ptr(), handed.resources};
        values_ = own(PyObject_Vectorcall(how.ptr(), arguments, 2, nullptr));
    }

    py::object operator[](size_t row) const {
        if (members_) return members_[py::int_(number(row))];
        switch (cells_) {
            case Cells::kText:
                return listed(row);
            case Cells::kOptionalText: {
                py::object text = listed(row);
                return PyUnicode_GET_LENGTH(text.ptr()) ? text : py::none();
            }
            case Cells::kDeviceIds:
                return to_device_ids(view_of(listed(row).ptr()));
            case Cells::kNumber:
                return py::int_(number(row));
            case Cells::kOptionalNumber:
                return number(row) == kNever ? py::none() : py::object(py::int_(number(row)));
            case Cells::kFlag:
                return py::bool_(number(row));
            case Cells::kAmounts:
                return to_mapping(*handed_, std::get<Amounts>(*column_), row, 0);
            case Cells::kBounds:
                return to_mapping(*handed_, std::get<Amounts>(*column_), row, kUnlimited);
        }
        throw py::value_error("no such kind of cells");
    }

  private:
    int64_t number(size_t row) const { return std::get<Numbers>(*column_).data()[row]; }
    py::object listed(size_t row) const {
        if (!values_) return py::str(only_text_.data(), only_text_.size());
        return own(PySequence_GetItem(values_.ptr(), static_cast<Py_ssize_t>(row)));
    }

    const Handed* handed_;
    const Table::Column* column_;
    Cells cells_ = Cells::kText;
    py::handle members_;
    py::object values_;
    std::string_view only_text_;
};

py::list values(const py::tuple& table, std::string_view name, py::handle how) {
    const Handed handed(table);
    const Field field(handed, name, how);
    py::list list(handed.table->rows);
    for (size_t row = 0; row < handed.table->rows; ++row) {
        share_gil(row);
        PyList_SET_ITEM(list.ptr(), row, field[row].release().ptr());
    }
    return list;
}

py::list records(const py::tuple& table, py::handle kind, const py::dict& readers) {
    const Handed handed(table);
    std::vector<Field> fields;
    fields.reserve(readers.size());
    for (const auto& [name, how] : readers) fields.emplace_back(handed, view_of(name.ptr()), how);
    py::list list(handed.table->rows);
    const py::tuple cells(fields.size());
    PyObject** const first = &PyTuple_GET_ITEM(cells.ptr(), 0);
    for (size_t row = 0; row < handed.table->rows; ++row) {
        for (size_t i = 0; i < fields.size(); ++i) Py_XSETREF(first[i], fields[i][row].release().ptr());
        PyList_SET_ITEM(list.ptr(), row,
                        own(PyObject_Vectorcall(kind.ptr(), first, fields.size(), nullptr)).release().ptr());
    }
    return list;
}

template <class Cell>
Grid<Cell> to_grid(const py::array& array) {
    const auto cells = array.unchecked<Cell, 2>();
    Grid<Cell> grid;
    grid.width = std::max<size_t>((cells.shape(1) + kLanes - 1) / kLanes, 1) * kLanes;
    for (py::ssize_t row = 0; row < cells.shape(0); ++row) {
        Cell* out = grid.cells.extend(grid.width);
        for (py::ssize_t r = 0; std::cmp_less(r, grid.width); ++r) out[r] = r < cells.shape(1) ? cells(row, r) : 0;
    }
    return grid;
}

// The reverse of `raw_column`, for pickling.
py::object from_columns(const py::dict& columns, const py::tuple& resources) {
    Table table;
    for (const auto& [key, raw] : columns) {
        static std::set<std::string> names;  // a table does not own them
        const char* name = names.insert(key.cast<std::string>()).first->c_str();
        if (table.columns.empty()) table.rows = py::len(raw);
        if (py::len(raw) != table.rows) throw py::value_error("the columns differ in length");
        if (py::isinstance<py::list>(raw)) {
            Texts& texts = table.add<Texts>(name);
            for (const py::handle text : raw) texts.push_back(view_of(text.ptr()));
        } else if (const auto array = raw.cast<py::array>(); array.ndim() == 1) {
            Numbers& numbers = table.add<Numbers>(name);
            for (const py::handle number : array) numbers.push_back(number.cast<int64_t>());
        } else if (array.dtype().kind() == 'f') {
            table.add(name, to_grid<double>(array));
        } else {
            table.add(name, to_grid<int64_t>(array));
        }
    }
    return hand_over(std::move(table), resources);
}

}  // namespace

py::object hand_over(Table table, const py::tuple& resources) {
    const size_t rows = table.rows;
    if (!rows) return py::none();
    const auto destroy = [](PyObject* owner) { delete static_cast<Table*>(PyCapsule_GetPointer(owner, nullptr)); };
    const py::object owner = own(PyCapsule_New(new Table(std::move(table)), nullptr, destroy));
    return own(PyTuple_Pack(3, py::int_(rows).ptr(), owner.ptr(), resources.ptr()));
}

void bind_tables(py::module_& module) {
    module.def("raw_column",
               [](const py::tuple& table, std::string_view name) { return raw_column(Handed(table), name); });
    module.def("values", &values);
    module.def("records", &records);
    module.def("from_columns", &from_columns);
}

}  // namespace yk::bindings
