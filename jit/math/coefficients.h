// Written by tools/fit_polynomials.py. Coefficients are lowest first.
#ifndef JITKERN_JIT_MATH_COEFFICIENTS_H_
#define JITKERN_JIT_MATH_COEFFICIENTS_H_

#include <cstdint>

namespace jitkern::math {

// e^r - 1 = r + r^2 P(r), |r| <= ln(2) / 16; error 2.6e-08.
constexpr double kExcessFloat[] = {0x1.000876p-1, 0x1.555674p-3};

// e^r - 1 = r + r^2 P(r), |r| <= ln(2) / 2; error 3.7e-18.
constexpr double kExcessDouble[] = {
    0x1.000000000000ap-1,  0x1.555555555550ap-3,  0x1.555555555077dp-5,
    0x1.1111111124df2p-7,  0x1.6c16c184445b2p-10, 0x1.a01a01361a7aap-13,
    0x1.a01999e74eaeap-16, 0x1.71df107f4effcp-19, 0x1.28ad8672b647dp-22,
    0x1.ad9a823c59f59p-26};

// e^r = 1 + r P(r), |r| <= ln(2) / 2; error 9.2e-08.
constexpr double kExpFloat[] = {0x1.fffff6p-1, 0x1.fffdc4p-2, 0x1.555a8p-3,
                                0x1.573ad8p-5, 0x1.0fa032p-7};

// e^r = 1 + r P(r), |r| <= ln(2) / 2; error 3.7e-18.
constexpr double kExpDouble[] = {0x1p+0,
                                 0x1.000000000000ap-1,
                                 0x1.555555555550ap-3,
                                 0x1.555555555077dp-5,
                                 0x1.1111111124df2p-7,
                                 0x1.6c16c184445b2p-10,
                                 0x1.a01a01361a7aap-13,
                                 0x1.a01999e74eaeap-16,
                                 0x1.71df107f4effcp-19,
                                 0x1.28ad8672b647dp-22,
                                 0x1.ad9a823c59f59p-26};

// 2^r = 1 + r P(r), |r| <= 1 / 2; error 9.3e-08.
constexpr double kExp2Float[] = {0x1.62e42ap-1, 0x1.ebf9c2p-3, 0x1.c6b6dap-5,
                                 0x1.3ce8b2p-7, 0x1.5bd97cp-10};

// 2^r = 1 + r P(r), |r| <= 1 / 2; error 4.1e-18.
constexpr double kExp2Double[] = {
    0x1.62e42fefa39efp-1,  0x1.ebfbdff82c59cp-3,  0x1.c6b08d704a0d4p-5,
    0x1.3b2ab6fba11f1p-7,  0x1.5d87fe78b3bedp-10, 0x1.4309130c022fcp-13,
    0x1.ffcbfbf89f04cp-17, 0x1.62bfcddbae288p-20, 0x1.b5260e07b7e05p-24,
    0x1.e611a500f1e6dp-28, 0x1.e80e38aa6a41fp-32};

// tanh(r) = r + r z P(z), z = r^2, |r| <= ln(2) / 4; error 5.5e-08.
constexpr double kTanhFloat[] = {-0x1.554feep-2, 0x1.0c8134p-3};

// tanh(r) = r + r z P(z), z = r^2, |r| <= ln(2) / 4; error 4.1e-18.
constexpr double kTanhDouble[] = {-0x1.55555555554bcp-2, 0x1.11111110e096cp-3,
                                  -0x1.ba1ba116b37e5p-5, 0x1.664ec9c7eeccp-6,
                                  -0x1.223c6ec096e76p-7, 0x1.c382a1c90ba5cp-9};

// Phi(-a) = 2^(a P(a) - 1); error 1.3e-08.
constexpr double kNormalTailFloat[] = {
    -0x1.26aed2p+0,  -0x1.d63bp-2,    -0x1.ae0732p-5, 0x1.cedba8p-8,
    -0x1.23d926p-13, -0x1.81ad1ap-13, 0x1.43b4ap-15,  -0x1.7008bap-19};
constexpr double kNormalTailEndFloat = 0x1.4048p+3;

// Phi(-a) = 2^(a P(a) - 1); error 2.6e-17.
constexpr double kNormalTailDouble[] = {
    -0x1.26aec21bce738p+0,  -0x1.d63ed74997916p-2,  -0x1.ad6f35dd7fdbp-5,
    0x1.c4242c9211e12p-8,   0x1.bf8de9571160bp-15,  -0x1.40c020525b612p-12,
    0x1.3ba9c54bff845p-14,  -0x1.3bafaf3513d81p-19, -0x1.11ee979b40c89p-18,
    0x1.5dbda3b974062p-20,  -0x1.37aaae8840966p-24, -0x1.8962788119092p-24,
    0x1.8066d296a195fp-25,  -0x1.a27cdf6645f2cp-27, 0x1.351fbc06d196ap-29,
    -0x1.30346568c47e8p-32, 0x1.29aff7842666p-36,   0x1.41005bc5d5c05p-40,
    -0x1.ce079d1a3982dp-42, 0x1.c26a9ecc94447p-45,  -0x1.f7f2e6db2813bp-49,
    0x1.40b4b96f7514fp-53,  -0x1.6afbd7962972ap-59};
constexpr double kNormalTailEndDouble = 0x1.58cap+3;

// log((1 + s) / (1 - s)) = 2 s + s z P(z), z = s^2, |s| <= 3 - sqrt(8);
// error 8.1e-10.
constexpr double kLogFloat[] = {0x1.55557ap-1, 0x1.995ed2p-2, 0x1.31e13ap-2};

// log((1 + s) / (1 - s)) = 2 s + s z P(z), z = s^2, |s| <= 3 - sqrt(8);
// error 1.2e-18.
constexpr double kLogDouble[] = {0x1.5555555555593p-1, 0x1.999999997fa01p-2,
                                 0x1.249249422976ap-2, 0x1.c71c51d8a7d0cp-3,
                                 0x1.7466497afab9p-3,  0x1.39a09b8b5c918p-3,
                                 0x1.2f113cb13002cp-3};

// erf(x) = x + x P(z), z = x^2, |x| <= 1; error 1.4e-09.
constexpr double kErfFloat[] = {0x1.06eba8p-3,  -0x1.81273ep-2, 0x1.ce2ce6p-4,
                                -0x1.b7f71ap-6, 0x1.53f224p-8,  -0x1.a3515ep-11,
                                0x1.4771fcp-14};

// erf(x) = x + x P(z), z = x^2, |x| <= 1; error 1.4e-17.
constexpr double kErfDouble[] = {
    0x1.06eba8214db68p-3,   -0x1.812746b03799dp-2,  0x1.ce2f21a03f88ep-4,
    -0x1.b82ce311a7f9ep-6,  0x1.565bccee898abp-8,   -0x1.c02daea5f1c76p-11,
    0x1.f9a2949f0d139p-14,  -0x1.f4c8073ffe6f3p-17, 0x1.b969813078a4ep-20,
    -0x1.5b7f4adeb68cep-23, 0x1.d375c6c5094dfp-27,  -0x1.a0e12a884c8d3p-31};

// erfc(1 + t) = 2^P(t), 0 <= t <= 3; error 5.5e-09.
constexpr double kErfcFloat[] = {-0x1.558eaep+1, -0x1.e75306p+1, -0x1.37666ap+0,
                                 -0x1.e8d6f4p-5, 0x1.c733d6p-7,  -0x1.31644ap-9,
                                 0x1.7d0f96p-13};

// erfc(1 + t) = 2^P(t), 0 <= t <= 5; error 7.1e-18.
constexpr double kErfcDouble[] = {
    -0x1.558eada6637f3p+1,  -0x1.e75328fe78c2ep+1,  -0x1.37627e9b5d815p+0,
    -0x1.eb313685f769dp-5,  0x1.da5764114d0fbp-7,   -0x1.7603d9dfc9f84p-9,
    0x1.6701b2416e49bp-12,  0x1.3e3daea5cd93p-15,   -0x1.492a1ab3ac253p-15,
    0x1.d42c5025e71bp-17,   -0x1.9cd48439ee305p-19, 0x1.3d8f763b312ddp-22,
    0x1.665df65c758adp-24,  -0x1.9c9b1b1d71c64p-25, 0x1.a49a841a4f5b6p-27,
    -0x1.041621e694327p-29, 0x1.779dfb83958dfp-33,  -0x1.e8b9acae1471ap-38};

// sin(r) = r + r z P(z), z = r^2, |r| <= 1.03 pi / 2; error 8.7e-09.
constexpr double kSineFloat[] = {-0x1.55554ap-3, 0x1.110e7ap-7, -0x1.9f5dbep-13,
                                 0x1.5ca99cp-19};

// sin(r) = r + r z P(z), z = r^2, |r| <= 1.03 pi / 2; error 5.5e-19.
constexpr double kSineDouble[] = {
    -0x1.5555555555555p-3,  0x1.11111111110bbp-7,   -0x1.a01a01a013b49p-13,
    0x1.71de3a52093ebp-19,  -0x1.ae645486ec767p-26, 0x1.6123b81fc5114p-33,
    -0x1.ae3dd1853d7bfp-41, 0x1.879422bf29fbep-49};

// e^r = (E(z) + r O(z)) / (E(z) - r O(z)), z = r^2, |r| <= ln(2) / 2;
// error 6.0e-09.
constexpr double kPadeEvenFloat[] = {0x1.a4p-1, 0x1.5p-4};
constexpr double kPadeOddFloat[] = {0x1.a4p-2, 0x1.cp-8};

// e^r = (E(z) + r O(z)) / (E(z) - r O(z)), z = r^2, |r| <= ln(2) / 2;
// error 1.8e-19.
constexpr double kPadeEvenDouble[] = {0x1.aa5b8p-1, 0x1.8399p-4, 0x1.13ap-10,
                                      0x1.5p-20};
constexpr double kPadeOddDouble[] = {0x1.aa5b8p-2, 0x1.9d7p-7, 0x1.b9p-15};

// ln(2) over this is very nearly a float; error 1.3e-11.
constexpr double kLn2Factor = 2579;

// The digits of 1 / pi after the point, of this many bits each.
constexpr int kInversePiDigitBits = 22;
constexpr uint32_t kInversePiDigits[] = {
    0x145f30, 0x1b7272, 0x082a53, 0x3e13ab, 0x3a3ea6, 0x26ee06, 0x36c52b,
    0x0c9e21, 0x32083f, 0x328b1d, 0x17bd77, 0x22b0db, 0x248dc7, 0x12126e,
    0x25c00c, 0x249775, 0x013a32, 0x10e7f0, 0x3bd639, 0x1894d3, 0x27dd10,
    0x11afa9, 0x1d7689, 0x0274ce, 0x0e04d6, 0x22fbf2, 0x027323, 0x2b1cc1,
    0x2a673e, 0x24e422, 0x3f177b, 0x3c941d, 0x23ff12, 0x3ffef0, 0x0b301f,
    0x379788, 0x316b41, 0x1368fb, 0x1a6cfd, 0x2793e5, 0x2136e9, 0x3a31fb,
    0x0d3cbf, 0x3516ba, 0x24f758, 0x3f5f2f, 0x22f67a, 0x039cfb, 0x314a52,
    0x17535f, 0x36bf62, 0x0fc6ae, 0x210ac0, 0x198237};

// The mantissa bits of the floats 2^(j / 8).
constexpr uint32_t kEighthPowerMantissas[] = {0x000000, 0x0b95c2, 0x1837f0,
                                              0x25fed7, 0x3504f3, 0x45672a,
                                              0x5744fd, 0x6ac0c7};

}  // namespace jitkern::math

#endif  // JITKERN_JIT_MATH_COEFFICIENTS_H_
