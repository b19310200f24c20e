#include "models/rounds/remarks.hpp"

#include <cmath>

#include <fmt/format.h>

#include "sim/config/metric.hpp"

namespace hearsay {
namespace {

void remark_on_growth(Measurements& measured) {
    const Figures first = measured.rows[0];
    const auto has_grown = [&](const char* metric, double start, double factor) {
        return start > 0 && measured.last.number(metric) > factor * start;
    };
    const double scale = std::fmax(std::fmax(first.number("variance"), first.number("loss")), 1);
    if (!has_grown("loss", first.number("loss"), 1e6) && !has_grown("variance", scale, 1e6)) {
        if (!has_grown("loss", first.number("loss"), 100)) return;
        measured.notes.emplace_back(
            "The loss has grown more than a hundredfold: try a smaller step, or scale the features.");
        measured.cautions.emplace_back("had the loss grow a hundredfold");
        return;
    }
    measured.notes.emplace_back(
        "The loss or the nodes' spread is finite, but has grown more than a millionfold: try a smaller step.");
    measured.cautions.emplace_back("blew up");
}

void remark_on_losses(const Exchanges::Counts& counts, Measurements& measured) {
    const Figures& last = measured.last;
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

void add_remarks(const Stage& stage, const Measuring& measuring, Measurements& measured) {
    const Agenda& agenda = stage.agenda;
    if (!agenda.metric.empty() && !agenda.is_reached(measured.last)) {
        measured.notes.push_back(fmt::format("The run ended before {} reached the value in `stop`.", agenda.metric));
        if (!traits_of(stage.context.scenario.registry(), agenda.metric).is_cost)
            measured.shortfall = "missed the target";
    }
    remark_on_growth(measured);
    remark_on_losses(stage.exchanges->counts, measured);
    remark_on_measuring(agenda, measuring, measured);
}

}  // namespace hearsay
