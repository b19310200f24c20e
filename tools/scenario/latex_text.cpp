#include <fmt/format.h>
#include <boost/locale/encoding_utf.hpp>
#include <map>

#include "tools/scenario/text.hpp"

namespace hearsay {
namespace {

/// Each entry is a space, a character and its form in math mode.
constexpr std::u32string_view kSymbols =
    UR"( α\alpha β\beta γ\gamma δ\delta ε\varepsilon ζ\zeta η\eta θ\theta ι\iota κ\kappa λ\lambda μ\mu ν\nu)"
    UR"( ξ\xi οo π\pi ρ\rho ς\varsigma σ\sigma τ\tau υ\upsilon φ\varphi χ\chi ψ\psi ω\omega Γ\Gamma Δ\Delta)"
    UR"( Θ\Theta Λ\Lambda Ξ\Xi Π\Pi Σ\Sigma Φ\Phi Ψ\Psi Ω\Omega µ\mu ϵ\epsilon ϕ\phi ℓ\ell ±\pm ≤\le ≥\ge)"
    UR"( ≈\approx ≠\ne ×\times ·\cdot −- →\to ←\gets ∞\infty √\surd ∇\nabla ‖\| ⊕\oplus †\dagger °^\circ ⁻^- << >> ||)"
    UR"( ⁰^0 ₀_0 ¹^1 ₁_1 ²^2 ₂_2 ³^3 ₃_3 ⁴^4 ₄_4 ⁵^5 ₅_5 ⁶^6 ₆_6 ⁷^7 ₇_7 ⁸^8 ₈_8 ⁹^9 ₉_9)"
    U" ";

/// What LaTeX reads from UTF-8 in its default font encoding.
constexpr std::u32string_view kKnownLetters =
    U"ÀÁÂÃÄÅÆÇÈÉÊËÌÍÎÏÑÒÓÔÕÖØÙÚÛÜÝßàáâãäåæçèéêëìíîïñòóôõöøùúûüýÿ"
    U"ĀāĂăĆćČčĎďĒēĖėĚěĞğİıŁłŃńŇňŌōŐőŒœŘřŚśŞşŠšŢţŤťŪūŮůŰűŹźŻżŽž–—‘’“”…";

/// Combining accents, as in x̄.
const std::map<char32_t, std::u32string> kAccents{
    {0x302, U"\\hat"}, {0x303, U"\\tilde"}, {0x304, U"\\bar"}, {0x307, U"\\dot"}};

std::u32string latex_character(char32_t character) {
    const auto is_among = [&](std::u32string_view list) { return list.find(character) != std::u32string_view::npos; };
    std::u32string itself(1, character);
    if (is_among(U"&%$#_{}")) return U"\\" + itself;
    if (is_among(U"[]")) return U"{" + itself + U"}";
    if (character == U'\\') return U"\\textbackslash{}";
    if (character == U'~') return U"\\textasciitilde{}";
    if (character == U'^') return U"\\textasciicircum{}";
    if (const std::size_t entry = kSymbols.find(U" " + itself); entry != std::u32string_view::npos) {
        const std::u32string_view rest = kSymbols.substr(entry + 2);
        return U"$" + std::u32string(rest.substr(0, rest.find(U' '))) + U"$";
    }
    if (character < 0x80 || is_among(kKnownLetters)) return itself;
    const std::string number = fmt::format("{{[}}U+{:04X}{{]}}", static_cast<std::uint32_t>(character));
    return {number.begin(), number.end()};
}

/// A word may break after every `longest_word` characters.
std::string to_latex(std::string_view text, std::size_t longest_word) {
    std::u32string latex;
    std::size_t last_start = 0;
    std::size_t word_length = 0;
    for (const char32_t character : boost::locale::conv::utf_to_utf<char32_t>(terminal_text(text))) {
        if (const auto accent = kAccents.find(character); accent != kAccents.end()) {
            latex.insert(last_start, U"$" + accent->second + U"{\\mbox{");
            latex += U"}}$";
            continue;
        }
        word_length = character == U' ' ? 0 : word_length + 1;
        if (word_length > longest_word) {
            latex += U"\\allowbreak{}";
            word_length = 1;
        }
        last_start = latex.size();
        latex += latex_character(character);
    }
    return boost::locale::conv::utf_to_utf<char>(latex);
}

}  // namespace

std::string latex_text(std::string_view text) { return to_latex(text, text.size()); }

std::string latex_paragraph(std::string_view text) { return to_latex(text, 24); }

}  // namespace hearsay
