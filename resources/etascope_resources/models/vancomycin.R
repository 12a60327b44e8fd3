vancomycin <- function() {
  description <- "Vancomycin in hospital adults. Two compartments, IV. Transcriptions differ on scaling Vp by weight; here it is not scaled."
  reference <- "Goti, Ther Drug Monit 2018;40:212"
  note <- "Parameters as nlmixr2lib transcribes them; the paper itself was not opened. For research and teaching, not for dosing a patient."
  units <- list(time = "h", dosing = "mg", concentration = "mg/L")
  covariateData <- list(CRCL = "Creatinine clearance by Cockcroft-Gault (mL/min)", WT = "Weight (kg)")
  covariateRange <- list(CRCL = "4 to 150", WT = "33 to 255")
  covariateRangeSource <- "The range of the study's patients, as nlmixr2lib transcribes it."
  keywords <- "antibiotic, glycopeptide, renal function"
  typical <- list(CRCL = "120", WT = "70")
  regimen <- list(amount = "1000", route = "IV", infusion = "1", interval = "12", count = "14")
  sampling <- "2, 11, 74, 83, 158, 167"
  ini({
    lCL <- log(4.5); label("Clearance at 120 mL/min (L/h)")
    lVc <- log(58.4); label("Central volume at 70 kg (L)")
    lQ <- log(6.5); label("Flow to the periphery (L/h)")
    lVp <- log(38.4); label("Peripheral volume (L)")
    CL.CRCL <- 0.8; label("Exponent of creatinine clearance on CL")
    eta.CL ~ 0.1470432   # CV 39.8%
    eta.Vc ~ 0.5103391   # CV 81.6%
    eta.Vp ~ 0.2821978   # CV 57.1%
    prop.sd <- c(0, 0.227); label("Proportional error")
    add.sd <- c(0, 3.4); label("Additive error, SD (mg/L)")
  })
  model({
    CL <- exp(lCL + eta.CL) * (min(CRCL, 150) / 120)^CL.CRCL
    Vc <- exp(lVc + eta.Vc) * (WT / 70)
    Q <- exp(lQ)
    Vp <- exp(lVp + eta.Vp)
    cp <- linCmt()
    cp ~ add(add.sd) + prop(prop.sd)
  })
}
