"""Parameter tables in the styles of several journals. The drugs and their values are made up."""

FROM_WORD = """\
Table 2. Parameter estimates of the final model
\tFinal model\t\tBootstrap\t
Parameter\tEstimate (RSE%)\tShrinkage (%)\tMedian\t95% CI
Fixed effects\t\t\t\t
CL/F (L/h)\t12.4 (5.1)\t\t12.3\t11.2–13.7
V₂/F (L)\t86.0 (8)ᵃ\t\t85.1\t72–99
Q/F (L·h⁻¹)\t7.5 (14)\t\t7.6\t5.5–9.9
V₃/F (L)\t1,210 (20)\t\t1,190\t800–1,700
kₐ (h−1)\t1.1 (11)\t\t1.12\t0.9–1.4
ALAG1 (min)\t18 FIX\t\t–\t–
Exponent of WT on CL/F (WT/65)\t0.68 (15)\t\t0.67\t0.5–0.9
Female on V2/F, factor\t0.8 (10)\t\t0.81\t0.65–0.95
Inter-individual variability\t\t\t\t
ω²CL\t0.09 (18)\t6\t0.088\t0.06–0.12
ω² V2\t0.16 (22)\t14\t0.15\t0.1–0.2
Covariance CL–V2\t0.06\t\t0.059\t0.03–0.09
Residual variability\t\t\t\t
σ² proportional\t0.04 (12)\t9\t0.04\t0.03–0.05
Additive error, SD (ng/mL)\t25 (30)\t\t24\t10–40
CL/F, apparent clearance; RSE, relative standard error; CI, confidence interval
"""

FROM_PDF = """\
Final model Bootstrap
Parameter Estimate RSE (%) IIV (CV%) RSE (%) Median 95% CI
CL (mL/min) 75 4.2 39.8 12 74.6 69–81
V 1 (L/kg) 0.5 6 81.6 20 0.51 0.44–0.57
Q (L/h) 6.5 12 6.4 5.1–7.9
V2 (L) 38.4 9 – – 38.9 31–46
θCRCL on CL (CRCL/120), power 0.8 7 0.79 0.7–0.9
Proportional error (%) 22.7 5 22.5 20–25
Additive error (mg/L) 3.4 16 3.3 2.2–4.4
* CV% = sqrt(exp(ω²) − 1) × 100
"""

WITH_DECIMAL_COMMAS = """\
Parameter\tDescription\tUnit\tValue [95% CI]\tBSV (SD)\tIOV (SD)
Vmax\tMaximum elimination rate\tmg/day\t325 [300; 350]\t0,19\t
Km\tMichaelis constant\tµg/mL\t2,41 [1,9; 2,92]\t0,63\t
V/F\tApparent volume of distribution\tL/70 kg\t36,0\t\t
ka\tAbsorption rate constant\t1/day\t36 (fixed)\t\t0,4
"""

WITH_EQUATIONS = """\
Parameter Estimate SE
CL (L/h) = θ1 × (CLcr/83)^θ2 × (1 + θ3 × (AGE − 35)) × θ4^DIAL
θ1 14.6 0.73
θ2 0.62 0.062
θ3 −5.0 × 10⁻³ 0.001
θ4 0.7 0.07
V (L) = θ5 × (WT/70)^0.99
θ5 10.8 0.54
Between-subject variability (variance)
CL 0.118 0.0236
V 0.143 0.0286
Correlation CL-V 0.4
Residual error
Proportional (SD) 0.19 0.019
"""

FROM_MONOLIX = """\
\tValue\tS.E.\tR.S.E.(%)
Fixed Effects
ka_pop (1/h)\t1.5\t0.3\t20
V_pop (L)\t32\t1.6\t5
Cl_pop (L/h)\t2.8\t0.28\t10
Standard Deviation of the Random Effects
omega_V\t0.2\t0.04\t20
omega_Cl\t0.3\t0.03\t10
Correlations
corr_V_Cl\t0.5\t0.1\t20
Error Model Parameters
a (mg/L)\t0.4\t0.1\t25
b\t0.1\t0.02\t20
"""
