#include "models/coding/compressor.hpp"
#include "models/coding/matrix_factors.hpp"

namespace hearsay {
namespace {

/// One power iteration on each matrix of the model, from the Q of the sender's last message.
template <class Real>
class PowerSgd final : public Compressor<Real> {
public:
    PowerSgd(const Settings& settings, const ModelShape& shape)
        : rank_(settings["rank"].count()), dimension_(shape.dimension) {
        std::size_t kept_values = 0;
        for (const Tensor& tensor : shape.tensors) {
            (tensor.is_matrix() ? matrices_ : vectors_).push_back(tensor);
            if (tensor.is_matrix()) kept_values += std::min(rank_, tensor.rows()) * tensor.columns();
        }
        if (matrices_.empty() && !shape.is_layer)
            settings.fail("compresses the model's matrices, and this model has none: use low_rank, or another model");
        this->state = StateDeclaration::of(settings, kept_values);
    }

    [[nodiscard]] bool has_fixed_length() const override { return true; }
    [[nodiscard]] bool is_unbiased() const override { return matrices_.empty(); }

    Compressed compress(const Vector<Real>& x, Random& random, Payload& payload,
                        CodecScratch<Real>& scratch) const override {
        if (matrices_.empty() || span_of(x).size() != dimension_) return append_plain(x, payload);
        checked_squared_norm(x);
        Vector<Real> decoded = Vector<Real>::Zero(x.size());
        std::uint64_t bits = 0;
        scratch.state->parts.resize(matrices_.size());
        for (std::size_t at = 0; at < matrices_.size(); ++at) {
            const MatrixFactors<Real> factors = factorize(matrices_[at], x, random, scratch.state->parts[at].vectors);
            factors.add_product(values_of(matrices_[at], decoded));
            bits += factors.bits();
        }
        for (const Tensor& vector : vectors_) {
            std::ranges::copy(values_of(vector, x), values_of(vector, decoded).begin());
            bits += 8 * sizeof(Real) * vector.size();
        }
        append_plain(decoded, payload);
        return compressed_to(bits, squared_norm(Vector<Real>(decoded - x)));
    }

    // As a sender's first message.
    void encode(const Vector<Real>& x, Random& random, BitStream& stream) const override {
        const Layout layout = layout_of(span_of(x).size());
        for (const Tensor& matrix : layout.matrices) {
            std::vector<Vector<Real>> no_start;
            factorize(matrix, x, random, no_start).write(stream);
        }
        for (const Tensor& vector : layout.vectors) {
            for (const Real value : values_of(vector, x)) stream.write_real(value);
        }
    }

    Vector<Real> decode(BitStream& stream, std::size_t dimension) const override {
        const Layout layout = layout_of(dimension);
        Vector<Real> x = Vector<Real>::Zero(dimension);
        for (const Tensor& matrix : layout.matrices) {
            MatrixFactors<Real> factors(matrix.rows(), matrix.columns(), rank_);
            factors.read(stream);
            factors.add_product(values_of(matrix, x));
        }
        for (const Tensor& vector : layout.vectors) {
            for (Real& value : values_of(vector, x)) value = stream.read_real<Real>();
        }
        return x;
    }

private:
    struct Layout {
        std::vector<Tensor> matrices;
        std::vector<Tensor> vectors;
    };

    /// A vector of another length than the model has no matrices.
    [[nodiscard]] Layout layout_of(std::size_t length) const {
        return length == dimension_ ? Layout{matrices_, vectors_} : Layout{{}, ModelShape::flat(length).tensors};
    }

    /// `start` holds the columns of the last Q, and gets the new ones. One that is missing or zero is drawn.
    MatrixFactors<Real> factorize(const Tensor& matrix, const Vector<Real>& x, Random& random,
                                  std::vector<Vector<Real>>& start) const {
        MatrixFactors<Real> factors(matrix.rows(), matrix.columns(), rank_);
        if (!start.empty()) factors.right = start;
        for (Vector<Real>& column : factors.right) {
            if (squared_norm(column) == 0) random.add_normal(span_of(column), 1);
        }
        factors.iterate(values_of(matrix, x));
        start = factors.right;
        return factors;
    }

    std::size_t rank_;
    std::size_t dimension_;
    std::vector<Tensor> matrices_;
    std::vector<Tensor> vectors_;
};

}  // namespace

void add_power_sgd(Registry& registry) {
    add_compressor<PowerSgd>(
        registry, "power_sgd",
        "PowerSGD (Vogels, Karimireddy and Jaggi, 2019). For each matrix M of the model: P = orthonormal(M Q); "
        "Q ← Mᵀ P; P and Q are sent, and Q is kept for the next message. Vectors are not compressed",
        {{"rank", type::integer(1, 1e4), "Rank of each matrix's approximation"}});
}

}  // namespace hearsay
