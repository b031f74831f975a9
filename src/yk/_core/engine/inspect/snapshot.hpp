// The whole of a partition as tables.
#pragma once

#include "inspect/rolling_copy.hpp"
#include "inspect/usage.hpp"

namespace yk {

class Snapshot final : public RollingCopy {
  public:
    // Given an application's name, it has just what `report_narrow_snapshot` has.
    Snapshot(bool slot_by_slot, std::string_view app) : RollingCopy(slot_by_slot), only_app_(app) {}

    // Nodes, queues, applications, asks, reservations and usage. Call once, after `finish`; it needs no lock.
    std::array<Table, 6> take();

    Time time = 0;
    std::shared_ptr<const Names> resources;

  private:
    struct Part {
        Table table;
        std::vector<uint32_t> slots;  // of its rows
        // What changes without a touch is brought up to date from these.
        std::vector<uint64_t> arrivals;           // of asks
        std::vector<std::array<Amount, 3>> held;  // of applications, by `Usage`
        Time read_at = 0;
    };

    void read(Placer& placer, size_t part, const std::vector<const Ask*>& asks) override;
    void read(Placer& placer, size_t part, const std::vector<const App*>& apps) override;
    void read(Placer& placer, size_t part, const std::vector<const Node*>& nodes) override;
    void read_the_rest(Placer& placer) override;
    std::vector<uint32_t> ask_order() const;
    void bring_up_to_date();
    static Table join(std::deque<Part> parts, uint32_t slots_in_part, const std::vector<uint32_t>& order);

    const std::string only_app_;
    std::deque<Part> asks_, apps_, nodes_;
    std::vector<uint32_t> app_order_, node_order_;
    uint64_t arrivals_examined_ = 0;
    Table queues_, reservations_;
    UsageCopy usage_;
};

}  // namespace yk
