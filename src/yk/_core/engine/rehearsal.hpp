// A job that exists only for as long as it takes to ask about it. It is in no order, index or event.
#pragma once

#include "advisor.hpp"

namespace yk {

class Rehearsal {
  public:
    Rehearsal(Engine& engine, const AppRequest& request);
    Rehearsal(const Rehearsal&) = delete;
    ~Rehearsal();

    Status status() const { return status_; }
    void add_task(const AskRequest& request);
    std::vector<Finding> findings();

  private:
    Limit known_part(const NamedAmounts& amounts) const;
    void enter_queue(const AppRequest& request, Queue& nearest, bool exists);

    Engine& engine_;
    Status status_ = Status::kOk;
    Queue new_queue_;  // stands in for one that the job would create
    App app_;
    Members tasks_;
    Amount total_;
    std::string unknown_resource_;
    std::function<void()> restore_quota_;
};

}  // namespace yk
