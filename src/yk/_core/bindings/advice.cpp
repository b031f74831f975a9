// Explanations and dry runs. Each finding crosses as the name of its type and then its fields.
#include "inspect/dry_run.hpp"
#include "packed.hpp"

namespace pybind11::detail {

template <class T>
struct type_caster<
    T, std::enable_if_t<std::is_same_v<T, yk::AskState> || std::is_same_v<T, yk::found::Preemption::Verdict>>> {
    static constexpr auto name = const_name("int");
    static handle cast(T member, return_value_policy, handle) { return PyLong_FromLong(static_cast<long>(member)); }
};

template <class T>
struct type_caster<T, std::void_t<decltype(&T::fields)>> {
    static constexpr auto name = const_name("tuple");
    static handle cast(const T& finding, return_value_policy, handle) {
        static const std::string tag = type_id<T>().substr(type_id<T>().rfind(':') + 1);
        const auto to_tuple = []<class... F>(const F&... field) {
            return pybind11::make_tuple(tag,
                                        static_cast<std::conditional_t<std::is_enum_v<F>, int, const F&>>(field)...);
        };
        return std::apply(to_tuple, finding.fields()).release();
    }
};

}  // namespace pybind11::detail

namespace yk::bindings {

namespace {

constexpr int kTriesToBuild = 12;  // a dry run's job, with scheduling in between

using Advice = std::tuple<int, found::Assessment, Names, Time>;

Advice advice(Status status, found::Assessment found, const State& state) {
    return {static_cast<int>(status), std::move(found), *state.resources.shared_names(), state.now};
}

}  // namespace

void bind_advice(py::class_<Guarded>& engine) {
    engine.def("explain", [](Guarded& self, Time now, std::string_view app, std::string_view key) {
        return self.run(now, [&](Engine& e) {
            const auto [status, ask] = e.find_ask(app, key);
            return advice(status, ask ? Advisor(e.placer()).explain(*ask) : found::Assessment(), e.state());
        });
    });
    engine.def("dry_run", [](Guarded& self, Time now, std::string_view queue, std::string_view user,
                             std::string_view groups, py::handle create, py::handle tag_quota, const Levels& levels,
                             size_t rows, const Packed<8>& packed, const RuleTexts& rules, Names names,
                             std::string_view amounts, std::string_view numbers) {
        const AppRequest request = read_admitted(queue, user, groups, create, tag_quota, levels);
        AskColumns tasks(std::move(names), amounts, numbers, rows);
        Neighbours::Kept kept;
        std::optional<Advice> answer;
        for (int tries_left = kTriesToBuild - 1; !answer; --tries_left) {
            self.run(now, [&](Engine& e) {
                TextColumns<8> texts(packed);
                DryRun job(e.placer(), request);
                for (size_t row = 0; row < rows; ++row) {
                    const auto cells = texts.next();
                    AskRequest task = tasks.request(row, cells);
                    task.traits = traits_of(cells[6], cells[7], rules);
                    job.add_task(task);
                }
                if (tries_left == 0 || !job.is_worth_building_again())
                    answer = advice(job.status(), job.assess(), e.state());
                e.placer().shapes.neighbours().move_kept_to(kept);
            });
            const auto index = [](Engine& e) { return e.placer().shapes.neighbours().index_a_slice(e.state().asks); };
            if (!answer) self.run_in_slices(now, index);
        }
        if (!kept.empty()) self.run(now, [&](Engine& e) { e.placer().shapes.neighbours().release(kept); });
        return std::move(*answer);
    });
}

}  // namespace yk::bindings
