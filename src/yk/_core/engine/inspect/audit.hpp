// Recomputes from the table of asks all that the engine keeps incrementally, by plain scanning.
#pragma once

#include "inspect/rolling_copy.hpp"
#include "placement/node_search.hpp"

namespace yk {

struct Faults {
    void expect(bool condition, std::string_view subject, const char* fault) {
        if (!condition) note(std::string(subject) + ": " + fault);
    }
    void note(std::string fault) {
        constexpr size_t kListed = 50;
        if (list.size() < kListed) list.push_back(std::move(fault));
    }

    std::vector<std::string> list;
};

struct Auditor;

// Every account.
class Audit final : public RollingCopy {
  public:
    explicit Audit(bool slot_by_slot = false);
    ~Audit() override;

    std::vector<std::string> take();  // the faults; call once, after `finish`

  private:
    using Parts = std::deque<std::unique_ptr<Auditor>>;

    Auditor& whole(Placer& placer);
    void check_part(Placer& placer, Parts& parts, size_t part, const std::function<void(Auditor&)>& check);
    void read(Placer& placer, size_t part, const std::vector<const Ask*>& asks) override;
    void read(Placer& placer, size_t part, const std::vector<const App*>& apps) override;
    void read(Placer& placer, size_t part, const std::vector<const Node*>& nodes) override;
    void read_the_rest(Placer& placer) override;

    Parts asks_, apps_, nodes_;
    std::unique_ptr<Auditor> whole_;  // has their sums
};

// The counts of neighbours, and a scan of the nodes for each parked ask. It relies on sound accounts.
class ThoroughAudit {
  public:
    bool go_on(Placer& placer);  // true once it is done

    Faults faults;

  private:
    bool check_sets(const Placer& placer);

    std::optional<std::vector<std::string>> sets_left_;  // by their filters
    std::set<const Domains*> checked_domains_;
    uint32_t next_labelled_ = 0, next_pending_ = 0;  // slots of asks
};

void audit_topology(const State& state, const App& app, Faults& faults);
// Are the asks in these slots among the sets that their labels say, and counted where they are?
void audit_labelled(const Placer& placer, uint32_t first, uint32_t end, Faults& faults);
void audit_counts(const TaskSet& set, Faults& faults);
void audit_domains(const State& state, const Domains& domains, Faults& faults);
// Of some pending asks of the application.
void audit_parking(Placer& placer, App& app, const Members& asks, Faults& faults);

}  // namespace yk
