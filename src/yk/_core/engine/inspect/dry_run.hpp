// A job that exists only for as long as it takes to ask about it. It is in no table, order or event.
#pragma once

#include "inspect/advisor.hpp"

namespace yk {

class DryRun {
  public:
    DryRun(Placer& placer, const AppRequest& request);

    Status status() const { return status_; }
    void add_task(const AskRequest& request);
    // A second try would leave more of the budget for the answer, once the labels are indexed and the selectors kept.
    bool is_worth_building_again() const;
    found::Assessment assess();

  private:
    void set_quota(Queue& queue, const QuotaSpec& quota, bool amounts_too);
    size_t steps_taken() const;
    // Even to build the job would take too long, so only its total size is known.
    bool is_left_unbuilt() const;

    Placer& placer_;
    State& state_;
    Status status_ = Status::kOk;
    Queue new_queue_;  // stands in for one that the job would create
    PastUse new_user_;
    App app_;
    std::deque<Ask> tasks_;
    size_t count_ = 0, steps_ = 0;
    Amount total_;
    std::string unknown_resource_;
    Transaction transaction_;  // the first to go
};

}  // namespace yk
