levetiracetam <- function() {
  description <- "Levetiracetam in children of 5 to 70 kg. One compartment, oral. V has no weight term, so trust AUC rather than peaks at the extremes. The published residual error is small beside the concentrations."
  reference <- "Wang, Acta Pharmacol Sin 2012;33:845"
  note <- "Parameters as nlmixr2lib transcribes them; the paper itself was not opened. For research and teaching, not for dosing a patient."
  units <- list(time = "h", dosing = "mg", concentration = "mg/L")
  covariateData <- list(WT = "Weight (kg)")
  covariateRange <- list(WT = "5 to 70")
  covariateRangeSource <- "The range of the study's children, as nlmixr2lib transcribes it."
  keywords <- "antiepileptic, paediatric, pediatric"
  typical <- list(WT = "25")
  regimen <- list(amount = "20 mg/kg", route = "Oral", interval = "12", count = "8")
  sampling <- "1, 4, 11, 85, 88, 95"
  ini({
    lka <- log(1.56); label("Absorption rate constant (1/h)")
    lCL <- log(1.04); label("CL/F at 25 kg (L/h)")
    lV <- log(12.1); label("V/F (L)")
    CL.WT <- 0.567; label("Exponent of weight on CL")
    eta.CL ~ 0.195
    eta.V ~ 0.163
    add.sd <- c(0, 0.167); label("Additive error, SD (mg/L)")
  })
  model({
    ka <- exp(lka)
    CL <- exp(lCL + eta.CL) * (WT / 25)^CL.WT
    V <- exp(lV + eta.V)
    cp <- linCmt()
    cp ~ add(add.sd)
  })
}
