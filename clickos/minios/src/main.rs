#![no_std]
#![no_main]

minios::image!(elements::registry);
