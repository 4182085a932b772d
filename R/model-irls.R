# Iteratively reweighted least squares (Nelder and Wedderburn 1972), with the starts, the test of
# convergence and the halving of steps that ?glm describes. `x` is the design, in the engine.

# list(point, fit, used, root, iterations, converged, boundary). The middle three are those of the
# last least-squares problem, each of whose QRs goes to `check`.
reweight <- function(engine, x, model, control, check) {
  point_at <- function(beta) glm_point(model, engine$times(x, beta) + model$offset, beta)
  point <- starting_point(model, point_at)
  last <- NULL
  for (iteration in seq_len(control$maxit)) {
    engine$drop(last$fit$qr)
    last <- working_problem(model, point)
    last$fit <- weighted_fit(engine, x, last$response, last$root, last$used, model$tol)
    check(last$fit$qr)
    whole_step <- point_at(c(zero_for_na(last$fit$coefficients)))
    if (control$trace) {
      cat("Deviance = ", whole_step$deviance, " Iterations - ", iteration, "\n", sep = "")
    }
    before <- point
    point <- shortened(whole_step, before$beta, point_at, model, control)
    change <- abs(point$deviance - before$deviance) / (abs(point$deviance) + 0.1)
    converged <- isTRUE(change < control$epsilon)
    if (converged) {
      break
    }
  }
  c(last, list(
    point = point, iterations = iteration, converged = converged,
    boundary = !identical(point$beta, whole_step$beta)
  ))
}

# `beta` is NULL for a start that has only a linear predictor.
glm_point <- function(model, eta, beta = NULL) {
  family <- model$family
  as_argument_errors(call = model$call, {
    mu <- family$linkinv(eta)
    allows <- function(test, values) is.null(test) || isTRUE(test(values))
    list(
      beta = beta, eta = eta, mu = mu,
      deviance = sum(family$dev.resids(model$y, mu, model$weights)),
      is_valid = allows(family$valideta, eta) && allows(family$validmu, mu)
    )
  })
}

starting_point <- function(model, point_at) {
  point <- if (!is.null(model$etastart)) {
    glm_point(model, model$etastart)
  } else if (!is.null(model$start)) {
    point_at(as.double(model$start))
  } else {
    glm_point(model, as_argument_errors(model$family$linkfun(model$mustart), model$call))
  }
  if (!point$is_valid) {
    stop_argument(model$call, "cannot find valid starting values: please specify some")
  }
  point
}

# The regression whose solution is the next step: eta + (y - mu) / mu' on the design, with the
# weights w mu'^2 / V(mu). A row with no weight or no slope is not `used`.
working_problem <- function(model, point) {
  slope <- model$family$mu.eta(point$eta)
  used <- as.vector(model$weights > 0 & (slope != 0 | is.na(slope)))
  response <- (point$eta - model$offset + (model$y - point$mu) / slope)[used]
  root <- sqrt((model$weights * slope^2 / model$family$variance(point$mu))[used])
  if (!any(used) || !all(is.finite(response * root))) {
    stop_argument(model$call, paste(
      "The working weights or responses are all zero, or not finite.",
      "Check `y` and `weights` against the family, or give other starting values."
    ))
  }
  list(used = used, response = as.vector(response), root = as.vector(root))
}

# `point`, moved halfway back to the coefficients `origin` as often as it takes to be usable.
shortened <- function(point, origin, point_at, model, control) {
  demands <- list(
    "step size truncated due to divergence" = function(point) is.finite(point$deviance),
    "step size truncated: out of bounds" = function(point) point$is_valid
  )
  for (complaint in names(demands)) {
    is_met <- demands[[complaint]]
    if (is_met(point)) {
      next
    }
    if (is.null(origin)) {
      stop_argument(
        model$call, "no valid set of coefficients has been found: please supply starting values"
      )
    }
    warn(NULL, complaint)
    point <- halved_until(is_met, point, origin, point_at, control$maxit)
    if (!is_met(point)) {
      stop_argument(model$call, "cannot correct step size. Give other starting values.")
    }
    if (control$trace) {
      cat("Step halved: new deviance = ", point$deviance, "\n", sep = "")
    }
  }
  point
}

halved_until <- function(is_met, point, origin, point_at, most) {
  for (halving in seq_len(most)) {
    # A deviance out of bounds has been warned of once.
    point <- suppressWarnings(point_at((point$beta + origin) / 2))
    if (is_met(point)) {
      break
    }
  }
  point
}
