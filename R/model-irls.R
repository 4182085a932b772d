# Iteratively reweighted least squares (IRLS; Nelder and Wedderburn 1972), with the starting values,
# convergence test and step halving of glm().

# Fits the design `x`, which is in the engine. Returns list(iterate, fit, used, sqrt_w, iterations,
# converged, boundary), where `fit`, `used` and `sqrt_w` belong to the last least-squares problem.
# `check(qr)` is called in every iteration.
irls <- function(engine, x, model, control, check) {
  # Each vector that is computed from these would get a copy of their names.
  per_row <- c("y", "weights", "offset", "etastart", "mustart")
  model[per_row] <- lapply(model[per_row], without_names)
  iterate_at <- function(beta) glm_iterate(model, engine$matvec(x, beta) + model$offset, beta)
  iterate <- first_iterate(model, iterate_at)
  last <- NULL
  for (iteration in seq_len(control$maxit)) {
    engine$free(last$fit$qr)
    last <- working_problem(model, iterate)
    last$fit <- weighted_fit(engine, x, last$response, last$sqrt_w, last$used, model$tol)
    check(last$fit$qr)
    full_step <- iterate_at(c(zero_for_na(last$fit$coefficients)))
    if (control$trace) {
      cat("Deviance = ", full_step$deviance, " Iterations - ", iteration, "\n", sep = "")
    }
    before <- iterate
    iterate <- step_halve(full_step, before$beta, iterate_at, model, control)
    change <- abs(iterate$deviance - before$deviance) / (abs(iterate$deviance) + 0.1)
    converged <- isTRUE(change < control$epsilon)
    if (converged) {
      break
    }
  }
  c(last, list(
    iterate = iterate, iterations = iteration, converged = converged,
    boundary = !identical(iterate$beta, full_step$beta)
  ))
}

# An iterate: the coefficients, linear predictor, mean and deviance, and whether the family allows
# them. `beta` is NULL for a start that has only a linear predictor.
glm_iterate <- function(model, eta, beta = NULL) {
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

first_iterate <- function(model, iterate_at) {
  iterate <- if (!is.null(model$etastart)) {
    glm_iterate(model, model$etastart)
  } else if (!is.null(model$start)) {
    iterate_at(as.double(model$start))
  } else {
    glm_iterate(model, as_argument_errors(model$family$linkfun(model$mustart), model$call))
  }
  if (!iterate$is_valid) {
    stop_argument(model$call, "cannot find valid starting values: please specify some")
  }
  iterate
}

# The weighted regression that gives the next iterate: of eta - offset + (y - mu) / mu' on the
# design, with weights w mu'^2 / V(mu), where mu' = dmu/deta. A row is `used` unless w or mu' is 0.
working_problem <- function(model, iterate) {
  mu_eta <- model$family$mu.eta(iterate$eta)
  used <- as.vector(model$weights > 0 & mu_eta != 0)
  if (anyNA(used)) used <- as.vector(model$weights > 0 & (mu_eta != 0 | is.na(mu_eta)))
  of_used <- if (all(used)) identity else function(values) values[used]
  response <- of_used(iterate$eta - model$offset + (model$y - iterate$mu) / mu_eta)
  sqrt_w <- sqrt(of_used(model$weights * mu_eta^2 / model$family$variance(iterate$mu)))
  if (!any(used) || !is_surely_finite(response * sqrt_w) && !all(is.finite(response * sqrt_w))) {
    stop_argument(model$call, paste(
      "The working weights or responses are all zero, or not finite.",
      "Check `y` and `weights` against the family, or give other starting values."
    ))
  }
  list(used = used, response = as.vector(response), sqrt_w = as.vector(sqrt_w))
}

# Step halving: moves `iterate` halfway back to the coefficients `origin` until its deviance is
# finite and the family allows it.
step_halve <- function(iterate, origin, iterate_at, model, control) {
  requirements <- list(
    "step size truncated due to divergence" = function(iterate) is.finite(iterate$deviance),
    "step size truncated: out of bounds" = function(iterate) iterate$is_valid
  )
  for (text in names(requirements)) {
    is_met <- requirements[[text]]
    if (is_met(iterate)) {
      next
    }
    if (is.null(origin)) {
      stop_argument(
        model$call, "no valid set of coefficients has been found: please supply starting values"
      )
    }
    warn(NULL, text)
    iterate <- halve_until(is_met, iterate, origin, iterate_at, control$maxit)
    if (!is_met(iterate)) {
      stop_argument(model$call, "cannot correct step size. Give other starting values.")
    }
    if (control$trace) {
      cat("Step halved: new deviance = ", iterate$deviance, "\n", sep = "")
    }
  }
  iterate
}

halve_until <- function(is_met, iterate, origin, iterate_at, max_halvings) {
  for (halving in seq_len(max_halvings)) {
    # The full step has already given any warning, such as "NaNs produced".
    iterate <- suppressWarnings(iterate_at((iterate$beta + origin) / 2))
    if (is_met(iterate)) {
      break
    }
  }
  iterate
}
