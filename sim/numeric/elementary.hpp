#pragma once

// Elementary functions built from + − × ÷ alone, since libm's bits change with the library and the processor.
// exp and log are within 2 units in the last place.
namespace hearsay::portable {

double exp(double x);
double log(double x);
double log2(double x);
/// Exact for whole x.
double exp2(double x);
/// For base ≥ 0.
double pow(double base, double exponent);
double sin(double x);
double cos(double x);
double asin(double x);

}  // namespace hearsay::portable
