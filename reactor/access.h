/* Who may talk to the server. */
#pragma once

struct access;
