theophylline <- function() {
  description <- "Theophylline after one oral dose in adults. One compartment. The library's values are only starting values for a fit."
  reference <- "For Robert Upton's study, as given by Boeckmann, Sheiner and Beal"
  note <- "For research and teaching, not for dosing a patient."
  units <- list(time = "h", dosing = "mg", concentration = "mg/L")
  covariateData <- list(WT = "Weight (kg)")
  covariateRange <- list(WT = "54.6 to 86.4")
  covariateRangeSource <- "The range in the study's data. The model has no weight term."
  keywords <- "bronchodilator, xanthine, Theoph"
  regimen <- list(amount = "320", route = "Oral")
  sampling <- "0.25, 0.5, 1, 2, 3.5, 5, 7, 9, 12, 24"
  ini({
    lka <- log(1.5); label("Absorption rate constant (1/h)")
    lCL <- log(2.7); label("CL/F (L/h)")
    lV <- log(31); label("V/F (L)")
    eta.ka ~ 0.6
    eta.CL ~ 0.3
    eta.V ~ 0.1
    add.sd <- c(0, 0.7); label("Additive error (mg/L)")
  })
  model({
    ka <- exp(lka + eta.ka)
    CL <- exp(lCL + eta.CL)
    V <- exp(lV + eta.V)
    cp <- central / V
    d/dt(depot) <- -ka * depot
    d/dt(central) <- ka * depot - CL * cp
    cp ~ add(add.sd)
  })
}
