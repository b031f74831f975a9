// What each user and group holds in each queue. It is copied under the lock, and summed without it.
#pragma once

#include "state/state.hpp"

namespace yk {

class UsageCopy {
  public:
    UsageCopy() = default;
    explicit UsageCopy(const State& state);

    Table sum() const;

  private:
    struct QueueCopy {
        std::string path;
        const QueueCopy* parent;
        std::array<LimitRules, 2> rules;  // on users, and on groups
    };
    struct Holding {
        const QueueCopy* leaf;
        bool is_group;
        std::string name;
        Amount allocated;
        int64_t applications;
    };

    size_t width_ = 0;
    std::deque<QueueCopy> queues_;
    std::vector<Holding> holdings_;
};

}  // namespace yk
