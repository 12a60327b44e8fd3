vancomycin <- function() {
  description <- "Vancomycin in hospital adults. Two compartments, IV. Set DIAL to 1 for a patient on intermittent haemodialysis; single sessions are not modelled. Left out: the scaling of Vp by weight, which nlmixr2lib has and other transcriptions lack; and the study's rule of raising serum creatinine to 1 mg/dL in patients over 60, which is for you to apply to CRCL."
  reference <- "Goti, Ther Drug Monit 2018;40:212"
  note <- "Parameters as nlmixr2lib transcribes them; the paper itself was not opened. For research and teaching, not for dosing a patient."
  units <- list(time = "h", dosing = "mg", concentration = "mg/L")
  covariateData <- list(CRCL = "Creatinine clearance by Cockcroft-Gault (mL/min)", WT = "Weight (kg)", DIAL = "1 on intermittent haemodialysis, else 0")
  covariateDefault <- list(DIAL = "0")
  covariateRange <- list(CRCL = "4 to 150", WT = "33 to 255")
  covariateRangeSource <- "The range of the study's patients, as nlmixr2lib transcribes it."
  keywords <- "antibiotic, glycopeptide, renal function"
  typical <- list(CRCL = "120", WT = "70", DIAL = "0")
  regimen <- list(amount = "1000", route = "IV", infusion = "1", interval = "12", count = "14")
  sampling <- "2, 11, 74, 83, 158, 167"
  ini({
    lCL <- log(4.5); label("Clearance at 120 mL/min (L/h)")
    lVc <- log(58.4); label("Central volume at 70 kg (L)")
    lQ <- log(6.5); label("Flow to the periphery (L/h)")
    lVp <- log(38.4); label("Peripheral volume (L)")
    CL.CRCL <- 0.8; label("Exponent of creatinine clearance on CL")
    CL.DIAL <- fixed(0.7); label("Ratio of CL on haemodialysis")
    Vc.DIAL <- fixed(0.5); label("Ratio of Vc on haemodialysis")
    eta.CL ~ 0.1470432   # CV 39.8%
    eta.Vc ~ 0.5103391   # CV 81.6%
    eta.Vp ~ 0.2821978   # CV 57.1%
    prop.sd <- c(0, 0.227); label("Proportional error")
    add.sd <- c(0, 3.4); label("Additive error, SD (mg/L)")
  })
  model({
    param(CRCL, WT, DIAL)
    CL <- exp(lCL + eta.CL) * (min(CRCL, 150) / 120)^CL.CRCL * CL.DIAL^DIAL
    Vc <- exp(lVc + eta.Vc) * (WT / 70) * Vc.DIAL^DIAL
    Q <- exp(lQ)
    Vp <- exp(lVp + eta.Vp)
    cp <- linCmt()
    cp ~ add(add.sd) + prop(prop.sd)
  })
}
