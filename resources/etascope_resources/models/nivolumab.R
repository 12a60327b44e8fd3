nivolumab <- function() {
  description <- "Nivolumab in adults with cancer. Two compartments, IV; clearance falls with time."
  reference <- "Bajaj, CPT Pharmacometrics Syst Pharmacol 2017;6:58"
  note <- "Parameters as nlmixr2lib transcribes them; the paper itself was not opened. For research and teaching, not for dosing a patient."
  units <- list(time = "h", dosing = "mg", concentration = "mg/L")
  covariateData <- list(WT = "Weight (kg)", EGFR = "eGFR (mL/min/1.73 m2)", ECOG = "Performance status", SEX = "female or male", RACE = "Asian or other")
  covariateRange <- list(WT = "34.1 to 168.2", EGFR = "15 to 150")
  covariateRangeSource <- "Weight: the model's range of application, as nlmixr2lib transcribes it. eGFR: illustrative, about 3 SD either side of the study's mean."
  keywords <- "monoclonal antibody, oncology, time-varying clearance"
  typical <- list(WT = "80", EGFR = "90", ECOG = "0", SEX = "female", RACE = "other")
  regimen <- list(amount = "240", route = "IV", infusion = "1", interval = "2 weeks", count = "16")
  sampling <- "1, 335, 1343, 2687, 5375"
  ini({
    lCL0 <- log(0.0094); label("Clearance at the start (L/h)")
    lVc <- log(3.63); label("Central volume at 80 kg (L)")
    lQ <- log(0.0321); label("Flow to the periphery (L/h)")
    lVp <- log(2.78); label("Peripheral volume (L)")
    tvEmax <- -0.295; label("Final change in the logarithm of clearance")
    T50 <- 1410; label("Time to half of that change (h)")
    hill <- 3.15; label("Steepness of that change")
    CL.WT <- 0.566; label("Exponent of weight on CL")
    CL.EGFR <- 0.186; label("Exponent of eGFR on CL")
    CL.ECOG <- 0.172; label("Ratio of CL at ECOG 1 or more")
    CL.male <- 0.165; label("Ratio of CL in men")
    CL.Asian <- -0.125; label("Ratio of CL in Asians")
    Vc.WT <- 0.597; label("Exponent of weight on Vc")
    Vc.male <- 0.152; label("Ratio of Vc in men")
    eta.CL + eta.Vc ~ c(0.123, 0.0432, 0.123)
    eta.Vp ~ 0.258
    eta.Emax ~ 0.0719
    prop.sd <- c(0, 0.215); label("Proportional error")
  })
  model({
    CL0 <- exp(lCL0 + eta.CL) * (WT / 80)^CL.WT * (EGFR / 90)^CL.EGFR * exp(CL.ECOG)^(ECOG >= 1) *
      exp(CL.male)^(SEX == "male") * exp(CL.Asian)^(RACE == "Asian")
    Vc <- exp(lVc + eta.Vc) * (WT / 80)^Vc.WT * exp(Vc.male)^(SEX == "male")
    Q <- exp(lQ)
    Vp <- exp(lVp + eta.Vp)
    Emax <- tvEmax + eta.Emax
    CL <- CL0 * exp(Emax * t^hill / (T50^hill + t^hill))
    cp <- linCmt(CL, Vc, Q, Vp)
    cp ~ prop(prop.sd)
  })
}
