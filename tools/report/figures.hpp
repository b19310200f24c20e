#pragma once

#include <filesystem>
#include <map>
#include "tools/chart/chart.hpp"

namespace hearsay {

/// A link with the file embedded, so that it still works if the page is moved.
std::string download_link(const std::string& file, std::string_view bytes, const std::string& label);

/// Writes the file to the folder's plots/, and returns its download link.
std::string save_for_download(const std::filesystem::path& folder, const std::string& file, std::string_view bytes,
                              const std::string& label);

/// A page's figures. Each is a picture with its files, which the page's script replaces with an interactive one.
class Figures {
public:
    explicit Figures(std::filesystem::path folder) : folder_(std::move(folder)) {}

    /// `views` has the plot, and then the same against each other cost.
    std::string add_plot(const std::vector<Chart>& views);
    /// It cannot be zoomed, so its files never change.
    std::string add_heat_map(const Chart& chart, const std::string& csv);

    /// The script and what it reads, for the end of the page.
    [[nodiscard]] std::string scripts() const;

private:
    /// Returns the description's number. The default plots have most of their views in common.
    std::size_t store(const Json& description);
    [[nodiscard]] std::string figure_of(const Chart& chart, const std::string& csv, const Json& views) const;

    std::filesystem::path folder_;
    std::map<std::string, std::size_t> descriptions_;
    std::string plot_texts_{kTickCharacters};  ///< whatever the script may write into a PDF
};

}  // namespace hearsay
