#pragma once

#include "tools/statistics/study_summary.hpp"

namespace hearsay {

/// Writes report.html and plots/.
void write_report(const StudySummary& summary);

/// The results as text, for a terminal.
std::string describe_results(const StudySummary& summary);

/// An analysis's values and notes as text, one on each line.
std::string describe_analysis(const NamedValues& analysis);

}  // namespace hearsay
