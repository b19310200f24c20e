#include "models/learning/metrics/remarks.hpp"

#include <cmath>

#include <fmt/format.h>

#include "models/learning/metrics/conservation.hpp"
#include "models/learning/metrics/growth.hpp"

namespace hearsay {
namespace {

void remark_on_growth(const Agenda& agenda, Measurements& measured) {
    if (has_loss_grown(measured.rows[0].number("loss"), measured.last.number("loss"), 100)) {
        measured.notes.emplace_back(
            "The loss has grown more than a hundredfold: try a smaller step, or scale the features.");
        measured.cautions.emplace_back("had the loss grow a hundredfold");
    }
    if (is_flying_apart(measured.rows, agenda.spacing.records.by_time)) {
        measured.notes.emplace_back(
            "The nodes are flying apart, which the loss at their mean need not show: try a smaller step.");
        measured.cautions.emplace_back(kFlyingApart);
    }
}

void remark_on_losses(const Exchanges::Counts& counts, Measurements& measured) {
    const NamedValues& last = measured.last;
    // What a server hears is what counts: its questions arriving teach it nothing.
    const double used = counts.answers_awaited > 0 ? static_cast<double>(counts.answers_heard)
                                                   : last.number("delivered") - last.number("late");
    const double late = std::max(last.number("late"), static_cast<double>(counts.overdue));
    const double lost = last.number("erased") + last.number("dropped");
    if (lost + late <= used) return;
    const char* share = used == 0 ? "all" : "most";
    const char* fate = late > lost ? "late" : "lost";
    measured.notes.push_back(fmt::format("In this run {} messages were {}, so the nodes heard {} of one another.",
                                         share, fate, used == 0 ? "nothing" : "little"));
    measured.cautions.push_back(fmt::format("had {} messages {}", share, fate));
}

void remark_on_measuring(const Agenda& agenda, const Measuring& measuring, Measurements& measured) {
    Lines& notes = measured.notes;
    if (!agenda.spacing.records.by_time && measuring.drift > 1) {
        notes.emplace_back(
            "The nodes ended in different rounds. A curve's last point has their states of that moment, and its "
            "others those after equally many updates. Give record.every a time for one kind throughout.");
    }
    if (measuring.samples > 0) {
        notes.push_back(
            fmt::format("Loss and gradient_norm are measured on about {} of the {} rows, at the end too. "
                        "That makes gradient_norm too large.",
                        measuring.samples, measuring.rows));
        measured.cautions.push_back(fmt::format("measured the loss on a sample of {}", measuring.samples));
    }
    if (agenda.thins_records)
        notes.emplace_back(
            "Measuring costs more than this short run, so its curves have few points: set record.every for more.");
    if (agenda.spacing.is_uneven) notes.emplace_back(kUnevenCurveNote);
}

}  // namespace

void add_remarks(const RunEnvironment& environment, const Measuring& measuring, Measurements& measured) {
    const Agenda& agenda = environment.agenda;
    if (!agenda.metric.empty() && !agenda.is_reached(measured.last)) {
        measured.notes.push_back(fmt::format("The run ended before {} reached the value in `stop`.", agenda.metric));
        if (!agenda.stops_on_cost) measured.shortfall = "missed the target";
    }
    if (environment.kernel.outcome().value().status != Status::diverged) remark_on_growth(agenda, measured);
    measured.cautions.insert(measured.cautions.end(), environment.cautions.begin(), environment.cautions.end());
    remark_on_conservation(environment, measured);
    remark_on_losses(environment.exchanges->counts, measured);
    remark_on_measuring(agenda, measuring, measured);
}

}  // namespace hearsay
