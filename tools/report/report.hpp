#pragma once

#include "tools/statistics/study_summary.hpp"

namespace hearsay {

/// Writes report.html and plots/.
void write_report(const Digest& digest);

/// The results as text, for a terminal.
std::string describe_results(const Digest& digest);

/// An analysis's figures and notes as text, a line for each.
std::string describe_analysis(const Figures& analysis);

}  // namespace hearsay
