meropenem <- function() {
  description <- "Meropenem in adults. Two compartments, IV; total drug."
  reference <- "Li, J Clin Pharmacol 2006;46:1171"
  note <- "Parameters as nlmixr2lib transcribes them; the paper itself was not opened. For research and teaching, not for dosing a patient."
  units <- list(time = "h", dosing = "mg", concentration = "mg/L")
  covariateData <- list(CRCL = "Creatinine clearance (mL/min)", AGE = "Age (years)", WT = "Weight (kg)")
  covariateRange <- list(CRCL = "20 to 200", AGE = "18 to 90", WT = "40 to 150")
  covariateRangeSource <- "Illustrative: nlmixr2lib gives no range for the study's patients."
  keywords <- "antibiotic, carbapenem, beta-lactam, MIC"
  typical <- list(CRCL = "83", AGE = "35", WT = "70")
  regimen <- list(amount = "1000", route = "IV", infusion = "0.5", interval = "8", count = "6")
  sampling <- "1, 4, 7, 41, 44, 47"
  ini({
    lCL <- log(14.6); label("Clearance at 83 mL/min and 35 years (L/h)")
    lV1 <- log(10.8); label("Central volume at 70 kg (L)")
    lQ <- log(18.6); label("Flow to the periphery (L/h)")
    lV2 <- log(12.6); label("Peripheral volume (L)")
    CL.CRCL <- 0.62; label("Exponent of creatinine clearance on CL")
    CL.AGE <- -0.34; label("Exponent of age on CL")
    V1.WT <- 0.99; label("Exponent of weight on V1")
    eta.CL ~ 0.118
    eta.V1 ~ 0.143
    eta.Q ~ 0.29
    eta.V2 ~ 0.102
    prop.sd <- c(0, 0.19); label("Proportional error")
    add.sd <- c(0, 0.47); label("Additive error, SD (mg/L)")
  })
  model({
    CL <- exp(lCL + eta.CL) * (CRCL / 83)^CL.CRCL * (AGE / 35)^CL.AGE
    V1 <- exp(lV1 + eta.V1) * (WT / 70)^V1.WT
    Q <- exp(lQ + eta.Q)
    V2 <- exp(lV2 + eta.V2)
    cp <- linCmt()
    cp ~ add(add.sd) + prop(prop.sd)
  })
}
