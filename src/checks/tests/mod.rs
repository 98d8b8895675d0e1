mod audit;
mod conservation;
