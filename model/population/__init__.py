"""The population: how listeners' parameters follow from a group's, and from covariates."""
