#pragma once

#define MYFLIGHT_VERSION "0.1.0"
