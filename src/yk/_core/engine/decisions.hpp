// What the engine has decided and the caller has yet to collect.
#pragma once

#include "model.hpp"
#include "table.hpp"

namespace yk {

class Decisions {
  public:
    void allocated(const Ask& ask, Row size) {
        allocations_.append(ask, sequence_++);
        sizes_.push_back(size);
    }
    void released(const Ask& ask, ReleaseReason reason, bool needs_confirmation) {
        releases_.append(ask, sequence_++);
        reasons_.push_back(static_cast<int64_t>(reason));
        confirmations_.push_back(needs_confirmation);
    }
    void entered_state(const App& app) {
        apps_.push_back(app.name);
        states_.push_back(static_cast<int64_t>(app.state));
        state_sequence_.push_back(sequence_++);
    }

    int64_t next_sequence() const { return sequence_; }
    void continue_from(int64_t sequence) { sequence_ = sequence; }

    // Allocations, releases and changes of state.
    std::array<Table, 3> take();

  private:
    struct AskColumns {
        void append(const Ask& ask, int64_t number) {
            apps.push_back(ask.app->name);
            keys.push_back(ask.key);
            nodes.push_back(ask.allocated() ? std::string_view(ask.node->name) : "");
            sequence.push_back(number);
        }
        void move_to(Table& table);

        Texts apps, keys, nodes;
        Numbers sequence;
    };

    AskColumns allocations_, releases_;
    Amounts sizes_;
    Numbers reasons_, confirmations_;
    Texts apps_;
    Numbers states_, state_sequence_;
    int64_t sequence_ = 0;
};

}  // namespace yk
