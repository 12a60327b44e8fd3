phenytoin <- function() {
  description <- "Phenytoin tablets, with saturable elimination. Set CHILD to 1 under 15 years of age, and COMED to 1 with other antiepileptics. V and ka are assumed: the paper has neither. Its residual error is that of the daily dose, and is put on the concentration here, which understates it near saturation. Left out: the lower bioavailability of the powder."
  reference <- "Yukawa, Chem Pharm Bull 1990;38:1973"
  note <- "Parameters as nlmixr2lib transcribes them; the paper itself was not opened. For research and teaching, not for dosing a patient."
  units <- list(time = "day", dosing = "mg", concentration = "mg/L")
  covariateData <- list(WT = "Weight (kg)", CHILD = "1 under 15 years of age, else 0", COMED = "1 with other antiepileptics, else 0")
  covariateDefault <- list(CHILD = "0", COMED = "0")
  covariateRange <- list(WT = "9 to 115")
  covariateRangeSource <- "The range of the study's patients, as nlmixr2lib transcribes it."
  keywords <- "antiepileptic, Michaelis-Menten, nonlinear"
  typical <- list(WT = "60", CHILD = "0", COMED = "0")
  regimen <- list(amount = "250", route = "Oral", interval = "1", count = "28")
  sampling <- "6.9 to 27.9 by 7"
  ini({
    lka <- log(36); label("Absorption rate constant, 1.5 per hour (1/day)")
    lVmax <- log(325); label("Greatest rate of elimination at 60 kg (mg/day)")
    lKm <- log(2.41); label("Concentration at half of Vmax (mg/L)")
    lV <- log(36); label("Volume (L)")
    Vmax.WT <- 0.737; label("Exponent of weight on Vmax")
    Vmax.COMED <- fixed(1.08); label("Ratio of Vmax with other antiepileptics")
    Km.COMED <- fixed(1.32); label("Ratio of Km with other antiepileptics")
    Km.CHILD <- fixed(0.752); label("Ratio of Km in children")
    eta.Vmax ~ 0.0372
    eta.Km ~ 0.398
    prop.sd <- c(0, 0.103); label("Proportional error")
  })
  model({
    ka <- exp(lka)
    Vmax <- exp(lVmax + eta.Vmax) * (WT / 60)^Vmax.WT * Vmax.COMED^COMED
    Km <- exp(lKm + eta.Km) * Km.CHILD^CHILD * Km.COMED^COMED
    V <- exp(lV)
    cp <- central / V
    d/dt(depot) <- -ka * depot
    d/dt(central) <- ka * depot - Vmax * cp / (Km + cp)
    cp ~ prop(prop.sd)
  })
}
