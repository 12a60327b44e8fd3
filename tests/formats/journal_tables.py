"""Tables of parameters as journals lay them out. The numbers are invented."""

CEFEPIME = """Parameter\tEstimate\tRSE %
CL (L/h)\t5.62\t6.1
V (L)\t24.3\t8.4
IIV CL (variance)\t0.09\t12.5 [shrinkage 8%]
Proportional error (%)\t18\t9.0
"""

ORAL = """Table 2. Final population pharmacokinetic parameter estimates (n = 212)
Parameter\tEstimate (%RSE)\t95% CI\tShrinkage (%)
CL/F (θ1), L/h\t18.2 (3.9)\t16.8–19.6\t
V2/F (θ2), L\t112 (5.2)\t101–123\t
Q/F (θ3), L/h\t9.4 (11)\t7.4–11.4\t
V3/F (θ4), L\t240 (9.0)\t198–282\t
KA (θ5), h−1\t1.35 (8.8)\t1.12–1.58\t
ALAG1 (θ6), h\t0.25 (2.0)\t0.24–0.26\t
Age on CL/F (θ7)\t−0.008 (21)\t−0.011 to −0.005\t
Female on V2/F (θ8)\t0.18 (25)\t0.09–0.27\t
Interindividual variability
ω² CL/F\t0.102 (12)\t0.078–0.126\t4.1
ω² V2/F\t0.21 (15)\t0.15–0.27\t12.3
Residual variability
σ² proportional\t0.04 (7)\t0.035–0.045\t9.5
CL/F = θ1 × [1 + θ7 × (AGE − 52)] × exp(η1); V2/F = θ2 × (WT/75) × (1 − θ8 × FEMALE).
CI confidence interval, CL/F apparent clearance, KA absorption rate constant, RSE relative standard error
"""

ANTIBODY = """Parameter\tEstimate\tRSE (%)\tIIV (CV%)
CL (L/day)\t0.215\t2.1\t31.2
Vc (L)\t3.12\t1.4\t18.5
Q (L/day)\t0.54\t6.0\t–
Vp (L)\t2.45\t4.2\t–
Covariate effects
Body weight on CL (power)\t0.61\t8\t
Albumin on CL (power)\t−0.92\t11\t
ADA positive on CL (% change)\t23.5\t18\t
Sex on Vc, male vs female (% increase)\t12\t15\t
Asian race on Vc (% decrease)\t9\t30\t
Residual error
Proportional (%)\t16.4\t3\t
Additive (µg/mL)\t1.2\t20\t
CV% = sqrt(exp(ω²) − 1) × 100. ADA, anti-drug antibody; ALB, albumin (g/L); CL, clearance.
The reference patient weighs 80 kg and has an albumin of 40 g/L.
"""

CHILDREN = """Parameter Estimate RSE (%) BSV (%)
CLstd (L/h/70 kg) 5.9 4.5 32
Vstd (L/70 kg) 41 3.8 21
TM50 (weeks) 46.3 5.1
Hill 3.1 9.7
Proportional error (%) 19 6.2
CL = CLstd × (WT/70)0.75 × MF, where MF = PMA^Hill/(TM50^Hill + PMA^Hill); V = Vstd ×
(WT/70). BSV, between-subject variability, calculated as √ω²; PMA, postmenstrual age in weeks;
TM50, maturation half-time.
"""

MONOLIX = """\tValue\tS.E.\tR.S.E.(%)
Fixed Effects
ka_pop\t1.21\t0.15\t12.4
V_pop\t31.5\t1.2\t3.81
beta_V_logtWT\t0.94\t0.11\t11.7
Cl_pop\t2.75\t0.13\t4.73
beta_Cl_SEX_F\t-0.22\t0.06\t27.3
beta_Cl_logtWT\t0.71\t0.15\t21.1
Standard Deviation of the Random Effects
omega_V\t0.21\t0.03\t14.3
omega_Cl\t0.29\t0.03\t10.3
Correlations
corr_V_Cl\t0.45\t0.12\t26.7
Error Model Parameters
b\t0.15\t0.01\t6.67
logtWT = log(WT/70)
"""

RATE_CONSTANTS = """Parameter\tMean\tSE\tω²
V1 (L)\t14.2\t0.9\t0.08
kel (h−1)\t0.31\t0.02\t0.12
k12 (h−1)\t1.1\t0.2\t
k21 (h−1)\t0.8\t0.1\t
Additive error (mg/L)\t0.9\t0.1\t
kel = 0.31 × (CLcr/6)^0.9, where CLcr is creatinine clearance in L/h.
"""

WITH_EMPTY_CELLS = """Table 3 Parameter estimates of the final model
Parameter Estimate RSE (%) IIV (%) RSE (%) [shrinkage]
CL (L/h) 11.3 5.2 38.1 12.5 [6]
V1 (L) 17.9 7.7 29.4 21 [18]
Q (L/h) 14.8 16
V2 (L) 12.6 9.1
CLCR on CL 0.64 14
Proportional error (%) 22.3 8.5
CL = 11.3 × (CLCR/95)^0.64. V1 was 30% lower in women. V1 and V2 were allometrically scaled to 70 kg.
IIV, interindividual variability; RSE, relative standard error.
"""
