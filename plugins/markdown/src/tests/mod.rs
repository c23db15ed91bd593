mod escape;
mod script;
