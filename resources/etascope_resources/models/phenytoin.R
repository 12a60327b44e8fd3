phenytoin <- function() {
  description <- "Phenytoin, with saturable elimination. V and ka are assumed: the paper has neither. No residual error is given."
  reference <- "Yukawa, Chem Pharm Bull 1990;38:1973"
  note <- "Parameters as nlmixr2lib transcribes them; the paper itself was not opened. For research and teaching, not for dosing a patient."
  units <- list(time = "day", dosing = "mg", concentration = "mg/L")
  covariateData <- list(WT = "Weight (kg)")
  covariateRange <- list(WT = "9 to 115")
  covariateRangeSource <- "The range of the study's patients, as nlmixr2lib transcribes it. The lower Km of children under 15 is left out here."
  keywords <- "antiepileptic, Michaelis-Menten, nonlinear"
  typical <- list(WT = "60")
  regimen <- list(amount = "250", route = "Oral", interval = "1", count = "28")
  sampling <- "6.9 to 27.9 by 7"
  ini({
    lka <- log(36); label("Absorption rate constant, 1.5 per hour (1/day)")
    lVmax <- log(325); label("Greatest rate of elimination at 60 kg (mg/day)")
    lKm <- log(2.41); label("Concentration at half of Vmax (mg/L)")
    lV <- log(36); label("Volume (L)")
    Vmax.WT <- 0.737; label("Exponent of weight on Vmax")
    eta.Vmax ~ 0.0372
    eta.Km ~ 0.398
  })
  model({
    ka <- exp(lka)
    Vmax <- exp(lVmax + eta.Vmax) * (WT / 60)^Vmax.WT
    Km <- exp(lKm + eta.Km)
    V <- exp(lV)
    cp <- central / V
    d/dt(depot) <- -ka * depot
    d/dt(central) <- ka * depot - Vmax * cp / (Km + cp)
  })
}
