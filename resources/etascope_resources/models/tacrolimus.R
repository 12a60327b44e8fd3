tacrolimus <- function() {
  description <- "Tacrolimus after a kidney transplant. Two compartments, oral, on plasma; the output is whole blood. Set DAY1 to 1 for the first 24 hours after the transplant, and to 0 from then on. Variability between occasions is from tdmore's transcription."
  reference <- "Storset, Br J Clin Pharmacol 2014;78:509"
  note <- "Parameters as nlmixr2lib transcribes them; the paper itself was not opened. For research and teaching, not for dosing a patient."
  units <- list(time = "h", dosing = "mg", blood = "µg/L")
  covariateData <- list(FFM = "Fat-free mass (kg)", PRDN = "Prednisolone (mg a day)", CYP3A5 = "1 for an expresser, else 0", HCT = "Haematocrit (fraction)", DAY1 = "1 on the first day after the transplant, else 0")
  covariateDefault <- list(DAY1 = "0")
  covariateRange <- list(FFM = "35 to 80", HCT = "0.24 to 0.45", PRDN = "0 to 80")
  covariateRangeSource <- "Fat-free mass and haematocrit: the range of the study's patients, as nlmixr2lib transcribes it. Prednisolone: illustrative, up to the highest dose mentioned there."
  keywords <- "immunosuppressant, inter-occasion variability, IOV"
  typical <- list(FFM = "60", PRDN = "20", CYP3A5 = "0", HCT = "0.33", DAY1 = "0")
  regimen <- list(amount = "3", route = "Oral", interval = "12", count = "8", start = "Steady state")
  sampling <- "2, 11.9 to 95.9 by 12"
  ini({
    lka <- log(1.01); label("Absorption rate constant (1/h)")
    lTlag <- log(0.41); label("Absorption lag (h)")
    lCL <- log(811); label("CL/F at a fat-free mass of 60 kg (L/h)")
    lV1 <- log(6290); label("V1/F at 60 kg (L)")
    lQ <- log(1200); label("Q/F at 60 kg (L/h)")
    lV2 <- log(32100); label("V2/F at 60 kg (L)")
    F.fall <- c(0, 0.67, 1); label("Greatest fall in F with prednisolone")
    F.half <- 35; label("Prednisolone at half of that fall (mg/day)")
    CL.CYP3A5 <- 1.3; label("Ratio of CL in expressers")
    F.CYP3A5 <- 0.82; label("Ratio of F in expressers")
    lFday1 <- fixed(log(2.68)); label("Ratio of F on the first day")
    eta.CL + eta.V1 + eta.Q ~ cor(0.148, 0.43, 0.256, 0.62, 0, 0.334)
    eta.Fday1 ~ fixed(0.2815)   # CV 57%
    occ.F ~ 0.05154826 | OCC   # CV 23%
    occ.ka ~ 0.891998 | OCC    # CV 120%
    prop.sd <- c(0, 0.149); label("Proportional error")
  })
  model({
    ka <- exp(lka + occ.ka)
    Tlag <- exp(lTlag)
    CL <- exp(lCL + eta.CL) * (FFM / 60)^0.75 * CL.CYP3A5^CYP3A5
    V1 <- exp(lV1 + eta.V1) * (FFM / 60)
    Q <- exp(lQ + eta.Q) * (FFM / 60)^0.75
    V2 <- exp(lV2) * (FFM / 60)
    Fday1 <- exp(lFday1 + eta.Fday1)
    Frel <- exp(occ.F) * (1 - F.fall * PRDN / (F.half + PRDN)) * F.CYP3A5^CYP3A5 * Fday1^DAY1
    plasma <- 1000 * linCmt(ka, CL, V1, Q, V2)
    f(depot) <- Frel
    alag(depot) <- Tlag
    blood <- plasma * (1 + 418 * HCT / (plasma + 3.8))
    blood ~ prop(prop.sd)
  })
}
