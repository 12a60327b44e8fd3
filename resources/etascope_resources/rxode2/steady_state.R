# ---- Steady state: the amounts that one more period of dosing leaves unchanged ----

# One period of each series, as a lane of its own on a clock that starts at a dose.
period_timeline <- function(equations, series) {
  series$lane <- seq_len(nrow(series))
  series[c("clock", "rank", "cancelled")] <- list(0, 0, Inf)
  doses <- earlier_doses(series, youngest = 0)
  end <- as_written(series$ii)
  ends <- rbind(stops_at(series$lane, 0, ORDER$start), stops_at(series$lane, end, Inf))
  timeline(equations, ends, doses[doses$entry < end[doses$lane], ], end)
}

# The amounts just before each series' last dose, or NA where there is no steady state.
# `values` has a row for each series, and `free` lists the compartments that do not just accumulate.
steady_amounts <- function(equations, series, values, free, options) {
  period <- period_timeline(equations, series)
  is_last <- !duplicated(period$stops$lane, fromLast = TRUE)
  at_stops <- cbind(values[period$stops$lane, , drop = FALSE], period$held)
  # Slow accumulation magnifies the error of one period.
  options$rtol <- min(options$rtol, 1e-11)
  amounts <- initial_amounts(equations, values)
  gates <- intersect(own("gate", seq_len(ncol(amounts))), colnames(values))
  gated <- match(gates, own("gate", seq_len(ncol(amounts))))
  amounts[, gated] <- amounts[, gated] * values[, gates]
  one_period <- function(y) {
    amounts[, free] <- y
    follow(equations, period$stops, at_stops, amounts, options)[is_last, free, drop = FALSE]
  }
  fixed_point(one_period, amounts[, free, drop = FALSE])
}

# Newton's method for y = map(y), on every row of y at once.
fixed_point <- function(map, y) {
  for (warm_up in 1:5) y <- map(y)
  for (iteration in 1:60) {
    mapped <- map(y)
    size <- pmax(abs(y), 1e-6 * apply(abs(y), 1, max), 1e-6)
    slopes <- lapply(seq_len(ncol(y)), function(column) {
      moved <- y
      moved[, column] <- y[, column] + 1e-3 * size[, column]
      (map(moved) - mapped) / size / 1e-3
    })
    step <- y * NA
    for (lane in which(is.finite(rowSums(Reduce(`+`, slopes))))) {
      jacobian <- vapply(slopes, function(slope) slope[lane, ], numeric(ncol(y)))
      # The 1e-7 keeps a conserved total as it is, where the plain matrix would be singular.
      step[lane, ] <- solve((1 + 1e-7) * diag(ncol(y)) - jacobian, ((mapped - y) / size)[lane, ], tol = 0)
    }
    is_settled <- apply(abs(step), 1, max) < 1e-6
    onward <- y + step * size - mapped
    # Where one amount would go below zero, all are drawn back together, which keeps conserved totals.
    room <- ifelse(mapped + onward < 0 & mapped > 1e-3 * size, -0.9 * mapped / onward, 1)
    y <- mapped + onward * apply(room, 1, min)
    if (all(is_settled, na.rm = TRUE)) break
  }
  y[!is_settled %in% TRUE, ] <- NA
  y
}

# The function that applies the steady-state stops of the timeline `whole`.
settler <- function(equations, whole, series, inputs, settings, options) {
  places <- which(!is.na(whole$stops$steady))
  gates <- grep("^etascope[.]gate[.]", colnames(whole$held), value = TRUE)
  values <- cbind(inputs$on_rows[series$row, , drop = FALSE], whole$held[places, gates, drop = FALSE])
  free <- setdiff(seq_along(equations$states), settings$accumulators)
  steady <- steady_amounts(equations, series, values, free, options)
  adds <- series$ss == 2
  if (any(adds)) {
    # What the body makes by itself is in the present amounts already, and must not count twice.
    silent <- series[adds, ]
    silent[c("amt", "delivered")] <- 0
    steady[adds, ] <- steady[adds, ] - steady_amounts(equations, silent, values[adds, , drop = FALSE], free, options)
  }
  function(amounts, stops) {
    which <- match(stops, places)
    amounts[, free] <- amounts[, free] * adds[which] + steady[which, ]
    amounts
  }
}
