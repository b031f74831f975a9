#include "guarded.hpp"
#include "ledger/fault_injector.hpp"
#include "persist/archive.hpp"

PYBIND11_MODULE(_engine, module) {
    using namespace yk;
    using namespace yk::bindings;

    py::register_local_exception_translator([](std::exception_ptr thrown) {
        try {
            if (thrown) std::rethrow_exception(thrown);
        } catch (const BrokenInvariant& fault) {
            py::set_error(py::module_::import("yk.errors").attr("InvariantError"), fault.what());
        } catch (const BadCheckpoint& fault) {
            py::set_error(PyExc_ValueError, fault.what());
        }
    });
    module.def("has_vector_kernel", &has_vector_kernel);

    py::class_<Guarded> engine(module, "Engine");
    engine.def(py::init([](size_t event_capacity, bool strict, bool vectorised, bool exhaustive, bool thin_slices) {
        return std::make_unique<Guarded>(Options{event_capacity, strict, vectorised, exhaustive, thin_slices});
    }));
    engine.def("inject_fault", [](Guarded& self, std::string_view fault, std::string_view app, std::string_view key,
                                  std::string_view node) {
        return self.run(0, [&](Engine& e) {
            Ask* ask = e.state().asks.find(e.state().apps.find(app), key);
            return ask && ask->app && e.state().nodes.find(node) &&
                   inject_fault(e.ledger(), fault, *ask, *e.state().nodes.find(node));
        });
    });
    bind_configuration(engine);
    bind_advice(engine);
    bind_copies(engine);
    bind_inputs(engine);
    bind_outputs(engine);
    bind_tables(module);
}
